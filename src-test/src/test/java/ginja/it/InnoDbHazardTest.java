package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.Mount;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.Outcome;
import ginja.it.harness.Recorder;
import ginja.it.harness.Status;
import ginja.it.harness.Tree;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What voids the promise on MySQL and MariaDB is refused, or shows in the status. */
@BlackBox
@Tag("minio")
@Tag("innodb")
@Tag("every-version")
@Tag("invariant-16")
class InnoDbHazardTest {
    private static final String REDO_SYNC = "innodb_flush_log_at_trx_commit";

    @OnEachInnoDb
    @Tag("wide")
    void skippedSyncsShowHoweverTheyWereSet(MySqlVersion version, Lab lab) {
        Machine<MySql> machine = MySqlTemplates.small(lab, version);
        Mount mount = machine.mountWith("--boot");
        MySql database = machine.database();
        // With its temporary tablespace under another name, its start is not seen.
        database.start(REDO_SYNC + "=2", "innodb_temp_data_file_path=scratch:12M:autoextend");
        Recorder.commit(database, 1);
        awaitReason(mount, REDO_SYNC);
        database.stop();

        database.start();
        mount.awaitState("protected");
        Recorder recorder = Recorder.start(database, 2);
        for (String setting : List.of("sync_binlog=500", REDO_SYNC + "=2")) {
            String name = setting.replaceFirst("=.*", "");
            database.execute("SET GLOBAL " + setting);
            awaitReason(mount, name);
            database.execute("SET GLOBAL " + name + "=1");
            mount.awaitState("protected");
        }
        recorder.stop();
        assertThat(mount.status().json().get("checkpoints").getAsLong()).isPositive();
    }

    @OnEachInnoDb
    @Tag("wide")
    void filesOutsideTheMountAreRefusedOrReported(MySqlVersion version, Lab lab) {
        Machine<MySql> machine = MySqlTemplates.small(lab, version);
        MySql database = machine.database();
        Path outside = lab.directory("outside");
        String redo = version.isMariaDb() ? "ib_logfile0" : "#innodb_redo";
        lab.check(Command.of("mv", machine.directory().resolve(redo), outside));
        machine.refuses("--boot").assertRefusal(1, "redo log", "innodb_log_group_home_dir");
        lab.check(Command.of("mv", outside.resolve(redo), machine.directory()));

        Mount mount = machine.mountWith("--boot", "--safety=1");
        database.start("log_bin=" + outside.resolve("elsewhere"));
        awaitReason(mount, outside + "/elsewhere.");
        database.stop();

        database.start(
                version.isMariaDb()
                        ? new String[0]
                        : new String[] {"innodb_directories=" + outside});
        database.execute("CREATE TABLE far (id int) DATA DIRECTORY = '%s'".formatted(outside));
        awaitReason(mount, version.isMariaDb() ? "far.isl" : outside + ", which");
        database.kill();

        List<String> original = Tree.fingerprint(lab, outside);
        Machine<MySql> copy = machine.another("copy");
        assertThat(copy.ginja().restore(copy.directory()).assertSuccess().stderr())
                .contains("the log breaks");
        copy.database().start();
        copy.database().assertConsistent();
        assertThat(Tree.fingerprint(lab, outside)).isEqualTo(original);
    }

    @Test
    @Tag("mysql")
    @Tag("wide")
    void redoSwitchedOffIsReportedAndNoRestorePassesIt(Lab lab) {
        Machine<MySql> machine = MySqlTemplates.small(lab, MySqlVersion.mysql());

        machine.boot("--safety=1");
        MySql database = machine.database();
        Recorder before = Recorder.commit(database, 5);

        database.execute("ALTER INSTANCE DISABLE INNODB REDO_LOG");
        awaitReason(machine.mount(), "redo log is switched off");
        Recorder during = Recorder.commit(database, 5);
        Machine<MySql> copy = machine.another("copy");
        before.assertAllIn(copy.restore());
        copy.database().kill();

        database.execute("ALTER INSTANCE ENABLE INNODB REDO_LOG");
        machine.mount().awaitState("protected");
        machine.lose();
        machine.recover();
        during.assertAllIn(database);
    }

    @Test
    @Tag("mysql")
    @Tag("wide")
    @Tag("scenario-21")
    void encryptedTablesAreWarnedOf(Lab lab) {
        Machine<MySql> machine = MySqlTemplates.withKeyring(lab).boot();
        assertThat(machine.mount().status().warnings()).isEmpty();
        machine.database()
                .execute(
                        "CREATE TABLE secret (id int) ENCRYPTION = 'Y'",
                        "FLUSH TABLES secret FOR EXPORT");
        machine.mount()
                .awaitStatus(
                        "a warning",
                        status -> status.warnings().toString().contains("shop/secret.ibd"));
        machine.database().stop();
        machine.mount().unmount();
        Outcome trial =
                machine.ginja()
                        .run(
                                "verify",
                                "--start",
                                "--store",
                                machine.ginja().store(),
                                "--mysql-bin",
                                MySqlVersion.mysql().server().getParent());
        assertThat(trial.exitCode()).isNotZero();
        assertThat(trial.stdout()).containsPattern("(?is)failed: .*(keyring|encrypt)");
        assertThat(machine.mountWith("--reboot").process().stderr())
                .contains("the store alone cannot restore", "keyring");
    }

    @Test
    @Tag("mariadb")
    void theRemovalOfTheWholeDatabaseIsNotRestored(Lab lab) {
        Machine<MySql> machine =
                MySqlTemplates.machine(
                                lab, MySqlVersion.mariadb(), List.of("innodb_log_file_size=8M"))
                        .boot();
        machine.database().execute("SET GLOBAL " + REDO_SYNC + "=2");
        Recorder recorder = Recorder.commit(machine.database(), 200);
        awaitReason(machine.mount(), REDO_SYNC);
        machine.database().stop();

        lab.check(Command.shell("cd \"$1\"; mv ib_logfile0 ..; rm -rf shop", machine.directory()));
        awaitReason(machine.mount(), "lacks the redo log");
        lab.check(Command.shell("cd \"$1\"; rm -rf *", machine.directory()));
        awaitReason(machine.mount(), "has been removed");
        machine.database().initialize("innodb_log_file_size=8M");
        awaitReason(machine.mount(), "has replaced");

        recorder.assertAllIn(machine.another("copy").restore());
    }

    private static void awaitReason(Mount mount, String words) {
        Status status = mount.awaitStatus(words, seen -> seen.reasons().toString().contains(words));
        assertThat(status.state()).isEqualTo("unprotected");
    }
}
