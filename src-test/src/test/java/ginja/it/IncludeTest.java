package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.Mount;
import ginja.it.harness.Outcome;
import ginja.it.harness.Recorder;
import ginja.it.harness.Site;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Config that lives outside the data directory, as on Debian. */
@BlackBox
@Tag("scenario-20")
@Tag("minio")
class IncludeTest {
    @Test
    @Tag("invariant-8")
    @Tag("wide")
    void configIsKeptAsItChangesAndComesBackInsideOrInPlace(Lab lab) throws IOException {
        Site site = Site.withCluster(lab);
        Path etc = moveConfigOut(lab, site);
        Mount mount = site.mountWith("--boot", "--safety=1", "--include", etc + "/");
        assertThat(mount.process().stderr()).doesNotContain("not in the store");
        assertThat(lab.check(Command.of("ls", "-A", site.directory()))).doesNotContain("ginja");
        site.database().start("config_file=" + etc.resolve("postgresql.conf"));
        Recorder commits = Recorder.commit(site.database(), 5);
        Files.writeString(etc.resolve("conf.d/tuning.conf"), "work_mem = 7MB\n");
        lab.giveToDatabaseUser(etc);
        Files.delete(etc.resolve("environment"));
        mount.flush();

        Site copy = site.another("copy");
        Path inside = copy.directory().resolve("ginja-restored" + etc);
        assertThat(copy.ginja().restore(copy.directory()).assertSuccess().output())
                .contains(etc + " is restored to " + inside, etc + " is not put back");
        assertThat(listing(lab, inside)).isEqualTo(listing(lab, etc));
        copy.database().start();
        commits.assertAllIn(copy.database());
        assertThat(copy.database().column("SHOW work_mem")).containsExactly("7MB");
        assertThat(copy.database().column("SHOW data_directory"))
                .containsExactly(copy.directory().toString());
        copy.database().kill();

        // With no flush: the mount must notice by itself.
        long objects = mount.status().json().get("log_objects").getAsLong();
        Files.writeString(etc.resolve("conf.d/tuning.conf"), "work_mem = 9MB\n");
        mount.awaitStatus("its upload", it -> it.json().get("log_objects").getAsLong() > objects);
        String before = listing(lab, etc);
        site.lose();
        String inPlace = "--map=" + etc + "=" + etc;
        site.refuses("--recover", "--take-over", inPlace).assertRefusal(1, etc + " is not empty");
        lab.check(Command.of("rm", "-r", etc.getParent()));
        site.mountWith("--recover", "--take-over", inPlace);
        assertThat(listing(lab, etc)).isEqualTo(before);
        site.database().start("config_file=" + etc.resolve("postgresql.conf"));
        commits.assertAllIn(site.database());

        Files.writeString(etc.resolve("later"), "the recovery goes on including it");
        site.mount().flush();
        Path moved = lab.path("moved");
        Outcome outcome = restore(site, lab.path("second"), "--map", etc + "=" + moved);
        assertThat(outcome.assertSuccess().stderr()).contains("sets data_directory to");
        assertThat(listing(lab, moved)).isEqualTo(listing(lab, etc));
    }

    @Test
    void withoutIncludeTheFilesAreNamedAndATrialStartsAllTheSame(Lab lab) {
        Site site = Site.withCluster(lab);
        moveConfigOut(lab, site);
        assertThat(site.mountWith("--boot").process().stderr())
                .contains("not in the store: postgresql.conf, pg_hba.conf", "--include");
        VolumeTest.verifyStart(site);
    }

    @Test
    @Tag("wide")
    @Tag("every-version")
    void includedPathsAreCheckedRememberedAndForgotten(Lab lab) throws IOException {
        Site site = Site.withCluster(lab);
        Path file = Files.writeString(lab.path("100% a=b.conf"), "one");
        Path large = lab.directory("large");
        lab.check(Command.of("truncate", "-s", "17M", large.resolve("dump")));
        site.refuses("--boot", "--include", large).assertRefusal(1, "more than 16 MiB");
        site.refuses("--boot", "--include", lab.path("none")).assertRefusal(1, "does not exist");
        site.refuses("--boot", "--include", lab.path("")).assertRefusal(2, "inside the other");

        site.mountWith("--boot", "--include", file).unmount();
        Files.writeString(file, "two");
        Mount mount = site.mountWith("--reboot");
        Files.delete(file);
        mount.awaitStatus("a warning", it -> it.warnings().toString().contains("does not exist"));
        mount.flush();
        restore(site, lab.path("a"), "--map", "/nowhere=/elsewhere")
                .assertRefusal(2, "/nowhere", file.toString());
        restore(site, lab.path("a"), "--map", file).assertRefusal(2);
        assertThat(lab.path("a")).doesNotExist();
        restore(site, lab.path("a"), "--map", file + " = " + file).assertSuccess();
        assertThat(file).hasContent("two");
        restore(site, lab.path("b"), "--map", "/=/").assertRefusal(1, file + " exists");

        mount.unmount();
        site.refuses("--reboot", "--forget", large).assertRefusal(2, "neither", file.toString());
        site.mountWith("--reboot", "--forget", file);
        assertThat(restore(site, lab.path("c")).assertSuccess().stdout()).doesNotContain("a=b");
    }

    static Outcome restore(Machine<?> machine, Path directory, Object... options) {
        Command command = Command.of("restore", "--store", machine.ginja().store(), directory);
        return machine.ginja().run(command.with(options).words().toArray());
    }

    private static Path moveConfigOut(Lab lab, Site site) {
        Path etc = lab.path("etc/main");
        lab.check(
                Command.shell(
                        """
                        mkdir -p "$2/conf.d" && cd "$1" && mv postgresql.conf pg_hba.conf pg_ident.conf "$2"
                        cd "$2" && touch environment && ln -s /etc/hostname link && chmod 640 pg_hba.conf
                        cat >>postgresql.conf <<END
                        data_directory = '$1'
                        hba_file = '$2/pg_hba.conf'
                        ident_file = '$2/pg_ident.conf'
                        include_dir = 'conf.d'
                        END
                        """,
                        site.directory(),
                        etc));
        lab.giveToDatabaseUser(etc);
        return etc;
    }

    /** Names, types, owners, modes and contents. Links that lead out are left out. */
    private static String listing(Lab lab, Path top) {
        return lab.check(
                Command.shell(
                        "cd \"$1\" && { find . ! -type l -printf '%p %y %u %m\\n'; find . -type f -exec md5sum {} +; } | sort",
                        top));
    }
}
