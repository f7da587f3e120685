package ginja.it;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.cli.Main;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Child;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** What can be shown of the packages without installing them. {@code ./dev package} has more. */
@BlackBox
@Tag("wide")
class PackageTest {
    private static final String LISTENER =
            """
            $| = 1;
            $socket = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Local => $ARGV[0]) or die $!;
            print "$message\\n" while defined $socket->recv($message, 4096);
            """;

    @Test
    void bothPackagesHoldALauncherThatMountsAndManualsOfEveryCommand(Lab lab) throws IOException {
        List<String> made =
                lab.run(Command.of(Ginja.home().resolve("dev"), "package", "--out", lab.path("d")))
                        .assertSuccess()
                        .stdout()
                        .lines()
                        .toList();
        lab.check(Command.of("dpkg-deb", "--extract", made.get(0), lab.path("deb")));
        Path prefix = Files.createDirectory(lab.path("a prefix"));
        lab.check(Command.of("tar", "-xf", made.get(1), "--strip-components=1", "-C", prefix));
        lab.check(Command.of("diff", "-r", "-x", "copyright", prefix, lab.path("deb/usr")));

        assertDocumentsEveryOption(lab, prefix);
        assertTellsSystemdOnceReady(lab, Ginja.on(lab, prefix.resolve("bin"), store(lab)));
    }

    private static String store(Lab lab) {
        return "file://" + lab.path("store");
    }

    private static void assertDocumentsEveryOption(Lab lab, Path prefix) {
        Map<String, CommandLine> commands = Main.commandLine().getSubcommands();
        assertThat(commands).containsKeys("mount", "restore", "standby", "promote");
        commands.forEach(
                (name, command) -> {
                    Path page = prefix.resolve("share/man/man1/ginja-" + name + ".1.gz");
                    String text = lab.run(Command.of("zcat", page)).assertSuccess().stdout();
                    command.getCommandSpec().options().stream()
                            .filter(option -> !option.hidden())
                            .forEach(
                                    option ->
                                            assertThat(text.replace("\\-", "-"))
                                                    .contains(option.longestName()));
                });
        String complete =
                "source \"$0\"; COMP_WORDS=(ginja mount --safety-t); COMP_CWORD=2;"
                        + " COMP_LINE=${COMP_WORDS[*]}; _complete_ginja; echo \"${COMPREPLY[@]}\"";
        Path script = prefix.resolve("share/bash-completion/completions/ginja");
        assertThat(lab.run(Command.of("bash", "-c", complete, script)).stdout().strip())
                .isEqualTo("--safety-timeout");
        assertThat(
                        lab.run(
                                        Command.of(
                                                "bash",
                                                "-c",
                                                complete.replace(
                                                        "mount --safety-t", "standby --failo"),
                                                script))
                                .stdout()
                                .strip())
                .isEqualTo("--failover-after");
    }

    private static void assertTellsSystemdOnceReady(Lab lab, Ginja installed) throws IOException {
        Path socket = lab.path("notify");
        Child systemd = lab.start(Command.of("perl", "-MIO::Socket", "-e", LISTENER, socket));
        Wait.until("the socket", () -> Files.exists(socket));
        Ginja service = installed.withEnvironment(Map.of("NOTIFY_SOCKET", socket.toString()));
        Path data = Files.createDirectory(lab.path("data"));
        Files.writeString(data.resolve("file"), "kept");

        service.failToMount("--reboot", data).assertRefusal(1);
        assertThat(systemd.stdout()).isEmpty();

        Mount mount = service.startMount("--auto", data, "--safety=1");
        Wait.until("READY=1", () -> !mount.process().isAlive() || !systemd.stdout().isEmpty());
        assertThat(data.resolve("file")).hasContent("kept");
        assertThat(mount.status().state()).isEqualTo("protected");
        assertThat(systemd.stdout().lines()).containsExactly("READY=1", "STATUS=protected");
        mount.process().signal("TERM");
        mount.process().awaitExit().assertSuccess();
    }
}
