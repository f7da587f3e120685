package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** With an absolute {@code log_bin}, the index of the binary logs names the original's files. */
@BlackBox
@Tag("minio")
@Tag("mariadb")
@Tag("wide")
@Tag("every-version")
class BinlogIndexTest {
    @Test
    void aCopyElsewhereIsWarnedOfTheOriginalsLogs(Lab lab) {
        Machine<MySql> machine = MySqlTemplates.small(lab, MySqlVersion.mariadb());
        Path logs = machine.directory().resolve("binlog");
        machine.mountWith("--boot");
        machine.database().start("log_bin=" + logs);
        machine.mount().flush();

        assertThat(machine.ginja().restore(lab.path("copy")).assertSuccess().stderr())
                .contains("replicas of the old server", "binlog.index names " + logs);
    }
}
