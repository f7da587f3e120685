package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ginja.core.store.StoredObject;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Child;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mounts;
import ginja.it.harness.Outcome;
import ginja.it.harness.Postgres;
import ginja.it.harness.PostgresTemplates;
import ginja.it.harness.PostgresVersion;
import ginja.it.harness.PrivateMounts;
import ginja.it.harness.Recorder;
import ginja.it.harness.Site;
import ginja.it.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each mistake gets one clear message, and changes nothing. */
@BlackBox
@Tag("minio")
class BadInputTest {
    @Test
    void aWrongPassphraseIsRefused(Lab lab) {
        Site site = withHistory(lab);
        Site other = site.another("other");
        Ginja ginja = site.ginja().withEnvironment(Map.of("GINJA_PASSPHRASE", "wrong"));

        site.unchangedBy(() -> ginja.failToMount("--reboot", site.directory()))
                .assertRefusal(1, "passphrase");
        other.unchangedBy(() -> ginja.restore(other.directory())).assertRefusal(1, "passphrase");
    }

    @Test
    void aMissingBucketIsRefused(Lab lab) {
        Site site = Site.withCluster(lab);
        Ginja ginja =
                site.ginja()
                        .withStore(Bucket.url("never-made", site.bucket().network().endpoint()));

        site.unchangedBy(() -> ginja.failToMount("--boot", site.directory()))
                .assertRefusal(1, "bucket", "never-made");
    }

    @Test
    void refusedCredentialsAreNamedButNotShown(Lab lab) {
        Site site = Site.withCluster(lab);
        Ginja ginja = site.ginja().withEnvironment(Map.of("AWS_SECRET_ACCESS_KEY", "mistyped"));

        Outcome outcome = site.unchangedBy(() -> ginja.failToMount("--boot", site.directory()));
        outcome.assertRefusal(1, "credentials");
        assertThat(outcome.output()).doesNotContain("mistyped");
    }

    @Test
    @Tag("root")
    void aMissingFuseDeviceIsRefused(Lab lab) {
        Site site = Site.withCluster(lab);
        Ginja ginja = Ginja.on(new PrivateMounts(lab).withoutFuseDevice(), site.bucket());

        site.unchangedBy(() -> ginja.failToMount("--boot", site.directory()))
                .assertRefusal(1, "/dev/fuse");
    }

    @Test
    void aRunningDatabaseIsRefused(Lab lab) {
        Site site = Site.withCluster(lab);
        site.database().start();
        List<String> names = lab.check(Command.of("ls", "-A", site.directory())).lines().toList();

        site.failToMount("--boot").assertRefusal(1, "running");

        // The server itself changes its files, so only the names can be compared.
        assertThat(lab.check(Command.of("ls", "-A", site.directory())).lines()).isEqualTo(names);
        assertThat(site.bucket().contents()).isEmpty();
        assertThat(Mounts.isMounted(site.directory())).isFalse();
        Recorder.commit(site.database(), 1);
    }

    @Test
    void bootNeedsAnEmptyStoreAndRecoverAnEmptyDirectory(Lab lab) throws IOException {
        Site other = withHistory(lab).another("other");
        other.refuses("--boot").assertRefusal(1, "--recover");

        Files.writeString(other.directory().resolve("notes.txt"), "precious");
        other.refuses("--recover", "--take-over")
                .assertRefusal(1, other.directory().toString(), "not empty");
        other.unchangedBy(() -> other.ginja().restore(other.directory()))
                .assertRefusal(1, other.directory().toString(), "not empty");
    }

    @Test
    void aFullHeapIsNotTakenForADamagedStore(Lab lab) {
        Outcome outcome =
                Ginja.on(lab, Ginja.home(), "file://" + lab.directory("store"))
                        .withEnvironment(Map.of("GINJA_JAVA_OPTS", "-Xms4m -Xmx4m"))
                        .run("cost", "--json", "--config", hugeConfig(lab));

        assertThat(outcome.exitCode()).as("%s", outcome).isEqualTo(137);
        assertThat(outcome.stdout()).isEmpty();
        assertThat(outcome.stderr()).contains("OutOfMemoryError", "GINJA_JAVA_OPTS");
    }

    private static Path hugeConfig(Lab lab) {
        Path file = lab.path("huge.toml");
        lab.check(Command.shell("seq -f 'key%g = 1' 50000 >\"$1\"", file));
        return file;
    }

    @Test
    void aBatchAboveTheSafetyLimitIsWrongUsage(Lab lab) {
        Site.withCluster(lab)
                .refuses("--boot", "--batch=200", "--safety=150")
                .assertRefusal(2, "--batch", "200", "--safety", "150");
    }

    @Test
    @Tag("scenario-24")
    void aStaleMountIsClearedOnlyByARebootAndOnlyOnceUnused(Lab lab) {
        Site site = Site.withCluster(lab);
        site.mountWith("--boot");
        site.ginja()
                .run("status", site.directory().resolve("base"))
                .assertRefusal(1, "inside the mount");
        Child user =
                lab.start(Command.shell("cd \"$1\"; echo in; exec sleep 600", site.directory()));
        Wait.until("a process in the mount", () -> !user.stdout().isEmpty());
        site.ginja().run("unmount", site.directory()).assertRefusal(1, "" + user.pid());
        site.mount().kill();
        List<StoredObject> objects = site.bucket().contents();

        site.failToMount("--reboot").assertRefusal(1, "stale", "" + user.pid());
        Child.kill(List.of(user));
        site.failToMount("--boot").assertRefusal(1, "stale");
        site.failToMount("--recover", "--take-over").assertRefusal(1, "stale");
        assertThat(Mounts.isMounted(site.directory())).isTrue();
        assertThat(site.bucket().contents()).isEqualTo(objects);

        site.mountWith("--auto").unmount();
    }

    @Test
    @Tag("root")
    void aFullDiskReachesTheDatabaseAsNoSpace(Lab lab) {
        Site site = Site.empty(lab, PostgresVersion.any());
        Postgres database = site.database();
        Path disk = lab.directory("disk");
        lab.check(Command.of("mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk));
        Path files = PostgresTemplates.copy(lab, database.version(), "disk/files");
        site.boot("--safety=1", "--data", files);
        Recorder before = Recorder.commit(database, 20);

        Path ballast = disk.resolve("ballast");
        assertThat(lab.run(Command.of("cp", "/dev/zero", ballast)).stderr()).contains("No space");
        assertThatThrownBy(
                        () -> database.execute("CREATE TABLE t AS SELECT generate_series(1, 1e6)"))
                .hasCauseInstanceOf(SQLException.class);
        assertThat(database.log()).contains("No space left on device");

        // The server may have stopped itself. Ginja must carry on.
        database.kill();
        lab.check(Command.of("rm", ballast));
        database.start();
        Recorder after = Recorder.commit(database, 20);
        site.lose();
        site.restore();
        before.assertAllIn(database);
        after.assertAllIn(database);
    }

    private static Site withHistory(Lab lab) {
        Site site = Site.withCluster(lab);
        site.mountWith("--boot").unmount();
        return site;
    }
}
