package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the drill's check of binary logs takes for granted about MariaDB. */
@Tag("mariadb")
@Tag("minio")
@Tag("wide")
@Tag("every-version")
class TornBinlogTest {
    /** The last transaction ends in an event of 31 bytes. */
    @ParameterizedTest
    @ValueSource(ints = {5, 20, 31, 40})
    void aTornTransactionIsLeftOutAndItsGtidIsFree(int missingBytes) throws Exception {
        try (Lab lab = new Lab()) {
            MySql database = MySqlTemplates.small(lab, MySqlVersion.mariadb()).database();
            database.start();
            database.execute(
                    "CREATE TABLE t (i int)",
                    "INSERT INTO t VALUES (1)",
                    "INSERT INTO t VALUES (2)");
            database.kill();
            lab.check(
                    Command.of(
                            "truncate",
                            "--size=-" + missingBytes,
                            database.directory().resolve("binlog.000001")));
            database.start();

            assertThat(database.binlogEvents("binlog.000001"))
                    .filteredOn(event -> event.get(2).equals("Gtid"))
                    .hasSize(2);
            assertThat(database.column("SELECT @@gtid_binlog_pos")).containsExactly("0-1-2");
        }
    }
}
