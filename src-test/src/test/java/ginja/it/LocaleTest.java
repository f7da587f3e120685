package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.Site;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Service managers start Ginja under LANG=C. The shell makes the bytes, which Java cannot name. */
@BlackBox
@Tag("minio")
@Tag("wide")
class LocaleTest {
    /** In printf's notation. */
    private static final List<String> NAMES =
            List.of(
                    "with space",
                    "new\\nline",
                    "caf\\303\\251",
                    "caf\\303\\250",
                    "caf\\351",
                    "\\377");

    private static final String PASSPHRASE =
            "export GINJA_PASSPHRASE=\"$(printf 'p\\303\\244ssw\\303\\266rd')\"";

    @Test
    @Tag("scenario-22")
    void namesComeBackByteForByteOrCannotBeMade(Lab lab) {
        Site site = Site.withCluster(lab);
        Mount mount = inLocale(site, "C", PASSPHRASE).mount("--boot", site.directory());
        Path folder = site.directory().resolve("names");
        lab.check(Command.of("mkdir", folder));

        Path expected = lab.directory("expected");
        for (String name : NAMES) {
            if (lab.run(create(folder, name)).exitCode() == 0) {
                lab.check(create(expected, name));
            }
        }
        assertThat(expected.resolve("with space")).exists();
        lab.check(Command.of("diff", "-r", expected, folder));
        mount.unmount();

        for (String locale : List.of("C", "C.UTF-8")) {
            Path target = lab.path("restored-" + locale);
            inLocale(site, locale, PASSPHRASE).restore(target).assertSuccess();
            lab.check(Command.of("diff", "-r", expected, target.resolve("names")));
        }
        // Decoded as ASCII, every accent would be the same character.
        inLocale(site, "C", PASSPHRASE.replace("244", "251"))
                .restore(lab.path("other-accent"))
                .assertRefusal(1, "passphrase");
    }

    private static Ginja inLocale(Site site, String locale, String passphrase) {
        return site.ginja()
                .withEnvironment(Map.of("LANG", locale))
                .launched(command -> command.after(passphrase));
    }

    private static Command create(Path folder, String name) {
        return Command.shell("printf %s \"$2\" >\"$1/$(printf \"$2\")\"", folder, name);
    }
}
