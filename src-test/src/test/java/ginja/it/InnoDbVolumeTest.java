package ginja.it;

import static ginja.it.IncludeTest.restore;
import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.Mounts;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.Recorder;
import ginja.it.harness.Tree;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** MySQL and MariaDB with their redo, undo and binary logs in directories of their own. */
@BlackBox
@Tag("minio")
@Tag("innodb")
@Tag("wide")
@Tag("every-version")
@Tag("invariant-8")
class InnoDbVolumeTest {
    @OnEachInnoDb
    void logDirectoriesAreOneDatabaseAndNoCopyTouchesThem(MySqlVersion version, Lab lab) {
        Path disks = lab.directory("disks");
        Machine<MySql> machine = withLogsIn(disks, version, lab);
        MySql database = machine.database();
        // As if left from before the binary log was moved.
        lab.check(
                Command.shell(
                        "cd \"$1\" && echo ./changes.000001 | tee changes.index >changes.000001",
                        machine.directory()));
        Path old = lab.directory("disks/log/old").resolve("changes.000001");
        lab.check(Command.shell("echo stale >\"$1\"", old));
        machine.refuses("--boot").assertRefusal(1, "redo log", "--volume");
        machine.mountWith(
                "--boot",
                "--safety=1",
                "--volume=" + disks.resolve("redo"),
                "--volume=" + disks.resolve("undo"),
                "--volume=" + disks.resolve("log"));
        machine.mount().unmount();
        lab.check(Command.shell("cd \"$1\" && mv log real && mkdir log", disks));
        machine.refuses("--reboot").assertRefusal(1, disks + "/log is empty");
        lab.check(Command.shell("cd \"$1\" && mv -T real log", disks));

        machine.mountWith("--reboot", "--safety=1");
        database.start(settings(disks));
        Recorder commits = Recorder.start(database, 2);
        commits.awaitMore(30);
        database.execute("FLUSH BINARY LOGS", "CREATE INDEX twice ON indexed (c)");
        commits.awaitMore(30);
        assertThat(machine.mount().status().state()).isEqualTo("protected");
        machine.lose();
        Mounts.detachAll(lab, disks);
        List<String> original = Tree.fingerprint(lab, disks);

        Ginja ginja = machine.ginja();
        ginja.run(
                        "verify",
                        "--start",
                        "--store",
                        ginja.store(),
                        "--mysql-bin",
                        version.server().getParent())
                .assertSuccess();
        Machine<MySql> copy = machine.another("copy");
        assertThat(restore(copy, copy.directory()).assertSuccess().stderr())
                .contains("--log-bin=changes", "ginja-restored/displaced/changes.index");
        assertThat(copy.directory().resolve("ginja-restored" + old)).hasContent("stale");
        assertWhole(copy.database(), commits, "log_bin=changes");
        copy.database().kill();

        Path moved = lab.path("moved");
        machine.mountWith("--recover", "--take-over", "--safety=1", "--map", disks + "=" + moved);
        assertWhole(database, commits, settings(moved));
        Recorder later = Recorder.commit(database, 10);
        assertThat(machine.mount().status().state()).isEqualTo("protected");
        machine.lose();
        Mounts.detachAll(lab, moved);
        List<String> second = Tree.fingerprint(lab, moved);

        machine.mountWith("--recover", "--take-over", "--safety=1");
        assertWhole(database, later, "log_bin=changes");
        Recorder last = Recorder.commit(database, 10);
        machine.lose();
        restore(machine, machine.directory()).assertSuccess();
        assertWhole(database, last, "log_bin=changes");
        assertThat(Tree.fingerprint(lab, disks)).isEqualTo(original);
        assertThat(Tree.fingerprint(lab, moved)).isEqualTo(second);
    }

    @Test
    @Tag("mariadb")
    void whatNoCopyCouldUseIsRefusedByName(Lab lab) {
        Machine<MySql> machine = MySqlTemplates.small(lab, MySqlVersion.mariadb());
        Path volume = lab.directory("volume");
        lab.check(Command.of("cp", machine.directory().resolve("ib_logfile0"), volume));
        machine.refuses("--boot", "--volume", volume).assertRefusal(1, "a log in two places");
        lab.check(Command.shell("cd \"$1\" && mv ib_logfile0 far.ibd", volume));
        machine.refuses("--boot", "--volume", volume).assertRefusal(1, "far.ibd", "only logs");
        lab.check(
                Command.shell(
                        "cd \"$1\" && rm far.ibd && mkdir old && touch a.index old/a.index",
                        volume));
        machine.refuses("--boot", "--volume", volume).assertRefusal(1, "two places", "old/a.index");
    }

    /** Purging shows whose binary logs the server believes that it has. */
    private static void assertWhole(MySql database, Recorder commits, String... settings) {
        database.start(settings);
        commits.assertAllIn(database);
        database.assertConsistent();
        List<String> logs = database.column("SHOW BINARY LOGS");
        assertThat(logs).hasSizeGreaterThan(1);
        database.execute("PURGE BINARY LOGS TO '%s'".formatted(logs.get(logs.size() - 1)));
    }

    private static String[] settings(Path disks) {
        return new String[] {
            "innodb_log_group_home_dir=" + disks.resolve("redo"),
            "innodb_undo_directory=" + disks.resolve("undo"),
            "log_bin=" + disks.resolve("log/bin/changes")
        };
    }

    private static Machine<MySql> withLogsIn(Path disks, MySqlVersion version, Lab lab) {
        List.of("redo", "undo", "log", "log/bin").forEach(name -> lab.directory("disks/" + name));
        List<String> standing =
                new ArrayList<>(
                        List.of(
                                "sync_binlog=1",
                                version.redoSize() + "=" + MySqlTemplates.SMALL_REDO));
        if (version.isMariaDb()) {
            standing.add("innodb_undo_tablespaces=2");
        }
        Machine<MySql> machine =
                new Machine<>(
                        lab,
                        new Bucket(lab),
                        path -> new MySql(lab, version, path, standing),
                        lab.directory("primary"));
        MySql database = machine.database();
        database.initialize(
                Stream.concat(standing.stream(), Stream.of(settings(disks)))
                        .toArray(String[]::new));
        database.start(settings(disks));
        database.createSchema();
        database.execute(
                "CREATE TABLE indexed (id int PRIMARY KEY, c int)",
                "INSERT INTO indexed VALUES (1, 2)");
        database.stop();
        return machine;
    }
}
