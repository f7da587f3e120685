package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Command;
import ginja.it.harness.Disaster;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.PrivateMounts;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Volumes under a program that Ginja knows nothing of, where each file can be compared. */
@BlackBox
@Tag("minio")
@Tag("wide")
@Tag("every-version")
@Tag("invariant-8")
class GenericVolumeTest {
    private static final String CONTENTS = "cd \"$1\" && grep -R . . | sort";

    @Test
    @Tag("root")
    void aRecoveryIntoThePastMovesThemAndKeepsEveryEarlierStateRestorable(Lab lab) {
        Ginja ginja = Ginja.on(lab, new Bucket(lab).withCheapKey());
        Path data = lab.directory("data");
        Path linked = lab.directory("linked");
        Path plain = lab.directory("plain");
        // New file systems number their inodes alike, so two files here look like links of one.
        lab.check(
                Command.shell(
                        """
                        for disk in "$2" "$3"; do
                            mount -t tmpfs -o size=8m disk "$disk"
                            basename "$disk" >"$disk/a" && ln "$disk/a" "$disk/b"
                        done
                        echo 0 >"$1/own" && ln -s ../linked "$1/link"
                        """,
                        data,
                        linked,
                        plain));
        Mount mount = ginja.mount("--boot", data, "--volume", linked, "--volume", plain);
        lab.check(Command.shell("echo 1 >\"$1/link/new\" && echo 2 >>\"$2/a\"", data, plain));
        assertThat(lab.run(Command.of("ln", plain.resolve("a"), data)).stderr())
                .contains("cross-device");
        assertThat(lab.run(Command.of("mv", data.resolve("link"), data.resolve("other"))).stderr())
                .contains("busy");
        ginja.run("mark", plain, "early").assertSuccess();
        String early = lab.check(Command.shell(CONTENTS, plain));
        lab.check(Command.shell("echo 3 >>\"$1/a\"", plain));
        mount.unmount();

        Path second = lab.path("second");
        Path moved = lab.path("moved");
        mount =
                ginja.mount(
                        "--recover",
                        second,
                        "--take-over",
                        "--to-mark=early",
                        "--map",
                        plain + "=" + moved);
        assertThat(lab.check(Command.shell(CONTENTS, moved))).isEqualTo(early).contains("b:2");
        lab.check(Command.shell("cd \"$1\" && echo 4 >>b && mv a c && sync b", moved));
        mount.flush();
        Disaster.strike(lab, mount, second);

        Path copy = lab.path("copy");
        ginja.restore(copy).assertSuccess();
        String expected =
                "./ginja-restored%1$s/b:2,./ginja-restored%1$s/b:4,./ginja-restored%1$s/b:plain,./ginja-restored%1$s/c:2,./ginja-restored%1$s/c:4,./ginja-restored%1$s/c:plain,./link/a:linked,./link/b:linked,./link/new:1,./own:0"
                        .formatted(moved);
        assertThat(lab.check(Command.shell(CONTENTS, copy)).lines())
                .containsExactlyInAnyOrder(expected.split(","));
        ginja.run(
                        "restore",
                        "--store",
                        ginja.store(),
                        "--delta",
                        "--discard-unshipped",
                        "--to-mark=early",
                        copy)
                .assertSuccess();
        assertThat(lab.check(Command.shell(CONTENTS, copy.resolve("ginja-restored" + plain))))
                .isEqualTo(early);
        assertThat(
                        ginja.run("restore", "--store", ginja.store(), "--dry-run")
                                .assertSuccess()
                                .stderr())
                .contains("the volume " + moved)
                .doesNotContain(plain.toString());
        ginja.run("verify", "--store", ginja.store()).assertSuccess();
    }

    @Test
    void everyStoreLearnsTheNewPlaces(Lab lab) {
        Ginja ginja = Ginja.on(lab, new Bucket(lab).withCheapKey());
        String other = "file://" + lab.path("store");
        Path data = lab.directory("data");
        Path volume = lab.directory("volume");
        Mount mount = ginja.mount("--boot", data, "--store", other, "--volume", volume);
        lab.check(Command.shell("echo 1 >\"$1/file\" && echo 2 >\"$2/file\"", data, volume));
        mount.flush();
        Disaster.strike(lab, mount, data);

        Path moved = lab.path("moved");
        mount =
                ginja.mount(
                        "--recover",
                        data,
                        "--store",
                        other,
                        "--take-over",
                        "--map",
                        volume + "=" + moved);
        lab.check(Command.shell("cd \"$1\" && echo 3 >>file && mv file renamed", moved));
        mount.flush();
        for (String store : List.of(ginja.store(), other)) {
            Path copy = lab.path("copy-" + store.substring(0, 2));
            Path place = lab.path("place-" + store.substring(0, 2));
            ginja.run("restore", "--store", store, "--map", moved + "=" + place, copy)
                    .assertSuccess();
            assertThat(lab.check(Command.shell(CONTENTS, place)))
                    .isEqualTo("./renamed:2\n./renamed:3\n");
        }
    }

    @Test
    @Tag("root")
    void theDatabasesUserCanCoverAVolumeAndIncludeRootsFiles(Lab lab) {
        Bucket bucket = new Bucket(lab).withCheapKey();
        PrivateMounts machine = new PrivateMounts(lab).withFuseDeviceForAllUsers();
        Ginja ginja =
                Ginja.on(machine, machine.expose(Ginja.home(), "checkout"), bucket.url())
                        .withEnvironment(bucket.credentials())
                        .withEnvironment(Map.of("HOME", lab.directory("home").toString()))
                        .launched(Command::asDatabaseUser);
        Path data = lab.directory("data");
        Path volume = lab.directory("volume");
        Path etc = lab.path("etc");
        lab.check(
                Command.shell(
                        "mkdir -m 755 \"$1\" && cd \"$1\" && echo kept >open && chmod 644 open && install -m 600 open shut",
                        etc));
        ginja.failToMount("--boot", data, "--include", etc)
                .assertRefusal(1, "shut", "permission denied");
        lab.check(Command.of("rm", etc.resolve("shut")));

        Mount mount = ginja.mount("--boot", data, "--include", etc, "--volume", volume);
        machine.check(
                Command.shell("echo 1 >\"$1/file\" && echo 2 >\"$2/file\"", data, volume)
                        .asDatabaseUser());
        mount.unmount();
        Path places = lab.directory("places");
        mount =
                ginja.mount(
                        "--recover",
                        lab.directory("second"),
                        "--take-over",
                        "--map",
                        lab.path("") + "=" + places);
        assertThat(mount.status().state()).isEqualTo("protected");
        mount.unmount();
        assertThat(places.resolve("etc/open")).hasContent("kept");
        assertThat(places.resolve("volume/file")).hasContent("2");
    }
}
