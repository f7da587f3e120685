package ginja.it.quorum;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.Status;
import ginja.it.harness.Wait;
import ginja.it.store.FaultProxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Stores that are added, lost, behind or wrongly named. Plain files stand for the database. */
@BlackBox
@Tag("invariant-22")
class MembershipTest {
    private static final String PLAIN = "--no-encryption";

    private static Ginja on(Lab lab, String... stores) {
        Ginja one = Ginja.on(lab, Ginja.home(), "");
        return new Ginja(
                lab,
                one.launcher(),
                Stream.of(stores).map(name -> "file://" + lab.path(name)).toList());
    }

    private static void write(Lab lab, Path directory, String text) {
        lab.check(Command.shell("echo \"$2\" >\"$1/note\" && sync \"$1/note\"", directory, text));
    }

    private static String restored(Lab lab, Ginja ginja, Object... options) throws IOException {
        Path copy = lab.path("copy-" + UUID.randomUUID());
        lab.run(ginja.onStores("restore", PLAIN, copy).with(options)).assertSuccess();
        return Files.readString(copy.resolve("note")).strip();
    }

    @Test
    void aQuorumThatCouldBeHadTwiceIsRefusedAsIsAStoreNamedTwice(Lab lab) {
        Path data = lab.directory("data");
        on(lab, "a", "b")
                .failToMount("--boot", data, PLAIN, "--quorum=1")
                .assertRefusal(2, "more than half", "--quorum 2");
        on(lab, "a", "a").failToMount("--boot", data, PLAIN).assertRefusal(2, "given twice");
        assertThat(lab.path("a")).doesNotExist();
    }

    @Test
    @Tag("minio")
    void aRecoveryNoticesCommitsThatPassTheStoreWhichItReads(Lab lab) {
        List<Bucket> near = Stream.generate(() -> new Bucket(lab, "s3")).limit(3).toList();
        List<Bucket> far = near.stream().map(Bucket::fromAnotherMachine).toList();
        Path data = lab.directory("data");
        write(lab, data, "one");
        Mount primary =
                Ginja.on(lab, near).mount("--boot", data, PLAIN, "--quorum=2", "--safety=1");
        primary.awaitStatus("three current stores", Status::allStoresCurrent);
        near.get(0).disconnect();

        Predicate<FaultProxy.Request> pack = request -> request.path().contains("/pack-");
        Bucket source = far.get(0);
        source.network().inject(pack, FaultProxy.Fault.hang(), Bucket.ALWAYS);
        Path copy = lab.path("copy");
        Mount recovery =
                Ginja.on(lab, far)
                        .startMount("--recover", copy, PLAIN, "--quorum=2", "--take-over");
        Wait.until("a read of the first store", () -> source.count(pack) > 0);
        recovery.process().signal("STOP");
        write(lab, data, "two");
        primary.kill();
        source.disconnect();
        source.reconnect();
        recovery.process().signal("CONT");

        recovery.awaitReady(Wait.PATIENCE);
        assertThat(copy.resolve("note")).hasContent("two");
    }

    @Test
    @Tag("wide")
    @Tag("every-version")
    void emptyStoresAreFilledAndAForeignOneIsRefused(Lab lab) throws IOException {
        Path data = lab.directory("data");
        Mount mount = on(lab, "a").mount("--boot", data, PLAIN);
        write(lab, data, "one");
        mount.unmount();
        on(lab, "other").mount("--boot", lab.directory("other-data"), PLAIN).unmount();
        on(lab, "a", "other").failToMount("--reboot", data, PLAIN).assertRefusal(1, "booted apart");

        mount = on(lab, "a", "b", "c").mount("--auto", data, PLAIN, "--quorum=2");
        mount.awaitStatus("three current stores", Status::allStoresCurrent);
        mount.unmount();
        assertThat(restored(lab, on(lab, "c"))).isEqualTo("one");
        // Any of the stores knows a copy that another has made.
        on(lab, "b")
                .run("restore", "--store", on(lab, "b").store(), PLAIN, lab.path("copy"))
                .assertSuccess();
        lab.run(on(lab, "c").onStores("restore", "--delta", PLAIN, lab.path("copy")))
                .assertSuccess();
        assertThat(
                        lab.run(
                                        on(lab, "c", "no/x", "no/y")
                                                .onStores("restore", "--dry-run", PLAIN))
                                .stderr())
                .contains("commits may be missing");

        lab.check(Command.of("rm", "-r", lab.path("a")));
        mount = on(lab, "a", "b", "c").mount("--reboot", data, PLAIN, "--quorum=2");
        write(lab, data, "two");
        mount.awaitStatus("three current stores", Status::allStoresCurrent);
        mount.unmount();
        assertThat(restored(lab, on(lab, "a"))).isEqualTo("two");
    }

    @Test
    @Tag("wide")
    @Tag("every-version")
    void aStoreThatIsBehindServesNoTargetThatItHasMissed(Lab lab) throws IOException {
        Path data = lab.directory("data");
        Ginja all = on(lab, "a", "b", "c");
        Mount mount = all.mount("--boot", data, PLAIN, "--quorum=2");
        write(lab, data, "old");
        mount.awaitStatus("three current stores", Status::allStoresCurrent);
        all.run("mark", data, "release").assertSuccess();
        mount.unmount();

        Ginja two = on(lab, "b", "c");
        mount = two.mount("--reboot", data, PLAIN);
        write(lab, data, "new");
        two.run("mark", "--remove", data, "release").assertSuccess();
        two.run("mark", data, "release").assertSuccess();
        Instant between = Instant.now();
        write(lab, data, "newest");
        mount.unmount();

        assertThat(restored(lab, all)).isEqualTo("newest");
        assertThat(restored(lab, all, "--to", between)).isEqualTo("new");
        mount = all.mount("--reboot", data, PLAIN, "--quorum=2");
        mount.awaitStatus("three current stores", Status::allStoresCurrent);
        mount.unmount();
        // The first store is current again, but has a hole, and the mark's old meaning.
        assertThat(restored(lab, all, "--to", between)).isEqualTo("new");
        assertThat(restored(lab, all, "--to-mark", "release")).isEqualTo("new");
    }
}
