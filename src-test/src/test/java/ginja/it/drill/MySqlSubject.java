package ginja.it.drill;

import ginja.it.harness.Lab;
import ginja.it.harness.Load;
import ginja.it.harness.Machine;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.Sysbench;
import java.util.List;

/**
 * MySQL or MariaDB under sysbench and random DDL.
 *
 * @param defaults the server's own settings, in place of GTIDs, small buffers and MariaDB's binlog
 */
record MySqlSubject(MySqlVersion version, boolean defaults) implements Subject<MySql> {
    @Override
    public Machine<MySql> prepare(Lab lab) {
        return defaults
                ? MySqlTemplates.machine(lab, version, List.of())
                : MySqlTemplates.small(
                        lab,
                        version,
                        "innodb_buffer_pool_size=16M",
                        "loose_innodb_log_writer_threads=off");
    }

    @Override
    public void createTables(MySql database) {}

    @Override
    public Load<MySql> startMainLoad(Lab lab, MySql database, long seed) {
        return Sysbench.start(lab, database);
    }

    @Override
    public List<Load<MySql>> startLoads(Lab lab, MySql database, long seed, Drill.Kind coming) {
        // If a rotation gets an I/O error, MariaDB drops its binlog and acknowledges without it.
        boolean rotates = !version.isMariaDb() || !coming.serverOutlivesMount();
        return List.of(Sysbench.start(lab, database), DdlChurn.start(database, seed, rotates));
    }

    @Override
    public int commitsPerCount() {
        return defaults && version.isMariaDb() ? Sysbench.CONNECTIONS + 1 : 1;
    }

    @Override
    public String toString() {
        return version + (defaults ? " defaults" : "");
    }
}
