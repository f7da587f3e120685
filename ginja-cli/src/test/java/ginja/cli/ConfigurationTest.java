package ginja.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ginja.cli.config.Configuration;
import ginja.cli.config.LimitOptions;
import ginja.cli.config.StoreOptions;
import ginja.core.log.Limits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class ConfigurationTest {
    @TempDir Path folder;

    private CommandLine.Model.CommandSpec configure(
            String toml, Map<String, String> environment, String... arguments) throws IOException {
        Path file = Files.writeString(folder.resolve("ginja.toml"), toml);
        CommandLine.ParseResult parsed =
                Main.commandLine()
                        .parseArgs(
                                Stream.concat(
                                                Stream.of(arguments),
                                                Stream.of("--config", file.toString(), "/data"))
                                        .toArray(String[]::new));
        Configuration.apply(parsed, environment, Main::commandLine);
        return parsed.subcommand().commandSpec();
    }

    private static Object value(CommandLine.Model.CommandSpec command, String option) {
        return command.findOption(option).getValue();
    }

    private static StoreOptions store(CommandLine.Model.CommandSpec command) {
        return (StoreOptions) command.mixins().get("store").userObject();
    }

    private static Limits limits(CommandLine.Model.CommandSpec command) {
        return ((LimitOptions)
                        command.mixins().get("protection").mixins().get("limits").userObject())
                .limits();
    }

    @Test
    void aFlagBeatsTheEnvironmentWhichBeatsTheFile() throws IOException {
        var mount =
                configure(
                        "safety = 30\nbatch = 3\nuploaders = 3",
                        Map.of("GINJA_SAFETY", "20", "GINJA_BATCH", "2"),
                        "mount",
                        "--safety",
                        "10");
        assertThat(limits(mount))
                .isEqualTo(new Limits(2, Duration.ofSeconds(30), 10, Duration.ofSeconds(60), 3));
    }

    @Test
    void aKeyLeftInTheFileNeitherDiscardsCommitsNorStopsARejoin() throws IOException {
        String toml = "resume = true\ndiscard-unshipped = true";
        assertThat(value(configure(toml, Map.of(), "standby", "--resume"), "--discard-unshipped"))
                .isEqualTo(false);
        assertThat(value(configure(toml, Map.of(), "standby", "--discard-unshipped"), "--resume"))
                .isEqualTo(false);
    }

    @Test
    void oneFileServesAMountAndItsStandby() throws IOException {
        String toml =
                """
                auto = true
                include = ["/etc/db"]
                heartbeat = "10s"
                poll = "2s"
                failover-after = "1m"
                promote-command = "take-address"
                """;
        var mount = configure(toml, Map.of(), "mount");
        var standby = configure(toml, Map.of(), "standby");
        for (var command : List.of(mount, standby)) {
            assertThat(value(command, "--include")).isEqualTo(List.of(Path.of("/etc/db")));
            assertThat(value(command, "--heartbeat")).isEqualTo(Duration.ofSeconds(10));
        }
        assertThat(value(standby, "--poll")).isEqualTo(Duration.ofSeconds(2));
        assertThat(value(standby, "--failover-after")).isEqualTo(Duration.ofMinutes(1));
        assertThat(value(standby, "--promote-command")).isEqualTo("take-address");
        assertThat(configure(toml, Map.of(), "promote").name()).isEqualTo("promote");
    }

    @Test
    void theBatchDefaultsFollowTighterSafety() throws IOException {
        var mount = configure("", Map.of(), "mount", "--safety", "1", "--safety-timeout", "5s");
        assertThat(limits(mount))
                .isEqualTo(new Limits(1, Duration.ofSeconds(5), 1, Duration.ofSeconds(5), 5));
    }

    @Test
    void autoBatchesMayGrowToTheSafetyLimitsFromAnySource() throws IOException {
        Duration minute = Duration.ofSeconds(60);
        assertThat(
                        List.of(
                                limits(configure("", Map.of(), "mount", "--batch", "auto")),
                                limits(configure("", Map.of("GINJA_BATCH", " AUTO\r"), "mount")),
                                limits(configure("batch = 'Auto'", Map.of(), "mount"))))
                .containsOnly(new Limits(1000, minute, 1000, minute, 5).adapting());
        assertThat(limits(configure("batch = 'auto'", Map.of(), "mount", "--batch=7")).adaptive())
                .isFalse();
        assertThatThrownBy(() -> configure("batch = 'atuo'", Map.of(), "mount"))
                .hasMessageContainingAll("line 1", "'atuo'", "nor auto");
    }

    @Test
    void aChoiceOfModeOrPassphraseSilencesWeakerSources() throws IOException {
        var mount =
                configure(
                        "auto = true\nno-encryption = true",
                        Map.of("GINJA_PASSPHRASE", "secret"),
                        "mount",
                        "--recover");
        assertThat(value(mount, "--auto")).isEqualTo(false);
        assertThat(value(mount, "--recover")).isEqualTo(true);
        assertThat(value(mount, "--no-encryption")).isEqualTo(false);
    }

    @Test
    void aFlagStaysOnWhenTheFileSetsItToo() throws IOException {
        assertThat(value(configure("online = true", Map.of(), "mount", "--online"), "--online"))
                .isEqualTo(true);
    }

    @Test
    void oneFileServesEveryCommand() throws IOException {
        assertThat(store(configure("store = \"s3://b/p\"\nsafety = 1", Map.of(), "restore")).urls())
                .containsExactly("s3://b/p");
    }

    @Test
    void aRepeatableOptionTakesAListInTheFileOrSeveralValuesInItsVariable() throws IOException {
        String[] urls = {"s3://b/p?endpoint=http://h", "file:///a b"};
        String list = "store = ['%s', '%s']".formatted(urls[0], urls[1]);
        assertThat(store(configure(list, Map.of(), "restore")).urls()).containsExactly(urls);
        for (String between : new String[] {"\n", " ", ", "}) {
            var environment = Map.of("GINJA_STORE", String.join(between, urls));
            assertThat(store(configure("store = 'gs://c'", environment, "restore")).urls())
                    .containsExactly(urls);
        }
        assertThatThrownBy(() -> configure("safety = [1, 2]", Map.of(), "mount"))
                .hasMessageEndingWith("line 1: safety takes one value, not a list");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "safety-timeout = \"2m\"\nsafety = 7\nstore = \"\"\"\ns3://b/é\n\"\"\"\n",
                "safety-timeout=\"2m\"\nsafety=7\nstore=\"s3://b/é\"",
                "\uFEFF  Safety_Timeout = ' 2 MIN'  \r\n\r\nSAFETY=\"7\"\r\nstore = 's3://b/é'\r\n",
                "# é\rsafety-timeout = \"2m\"\rsafety = 7\rstore = [\r\"s3://b/é\",\r]\r",
                "\tsafety-timeout\t= \"2m\" # why\r\n   \nsafety = 7 \nstore = \"s3://b/é\"\n\n\n"
            })
    void aFileReadsTheSameHoweverItWasSaved(String saved) throws IOException {
        var mount = configure(saved, Map.of(), "mount");
        assertThat(limits(mount))
                .isEqualTo(new Limits(7, Duration.ofSeconds(30), 7, Duration.ofMinutes(2), 5));
        assertThat(value(mount, "--store")).isEqualTo(List.of("s3://b/é"));
    }

    @Test
    void aNoBreakSpaceOutsideQuotesIsNamedWithItsLine() {
        assertThatThrownBy(() -> configure("\r\nsafety =\u00A07", Map.of(), "mount"))
                .hasMessageContainingAll("line 2", "u00a0");
    }

    private @Nullable String passphraseSavedAs(String saved) throws IOException {
        Files.writeString(folder.resolve("pass"), saved);
        return store(configure("passphrase-file = \"pass\"", Map.of(), "restore")).passphrase();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "sé cret",
                "sé cret\n",
                "sé cret\r",
                " sé cret \r\n",
                "\uFEFFsé cret\n \n",
                "sé\u00A0cret\u00A0\n"
            })
    void aPassphraseFileIsFoundBesideTheConfigAndLosesTheSpaceAroundIt(String saved)
            throws IOException {
        assertThat(passphraseSavedAs(saved)).isEqualTo("sé cret");
    }

    /** As base64 writes a long one. */
    @ParameterizedTest
    @ValueSource(strings = {"one\ntwo", "one\ntwo\n", "one\r\ntwo\r\n", "one \rtwo \r"})
    void aPassphraseOfSeveralLinesIsTheSameWithAnyLineEnd(String saved) throws IOException {
        assertThat(passphraseSavedAs(saved)).isEqualTo("one\ntwo");
    }

    @Test
    void aFailingPassphraseCommandIsNotQuoted() throws IOException {
        assertThat(
                        store(
                                        configure(
                                                "",
                                                Map.of(),
                                                "restore",
                                                "--passphrase-command",
                                                "echo hunter2"))
                                .passphrase())
                .isEqualTo("hunter2");
        StoreOptions failing =
                store(
                        configure(
                                "",
                                Map.of(),
                                "restore",
                                "--passphrase-command",
                                "echo hunter2; exit 3"));
        assertThatThrownBy(failing::passphrase).hasMessage("the passphrase command exited with 3");
    }

    @Test
    void anUnknownKeySuggestsTheNearest() {
        assertThatThrownBy(() -> configure("\nsaftey = 1", Map.of(), "mount"))
                .hasMessage(folder + "/ginja.toml, line 2: unknown key saftey")
                .hasFieldOrPropertyWithValue("remedy", "did you mean safety?");
    }

    @Test
    void aMisspeltVariableIsRefusedAndAnUnrelatedOneIsNot() throws IOException {
        assertThatThrownBy(() -> configure("", Map.of("GINJA_SAFTEY", "1"), "mount"))
                .hasMessage("unknown variable GINJA_SAFTEY")
                .hasFieldOrPropertyWithValue("remedy", "did you mean GINJA_SAFETY?");
        assertThat(limits(configure("", Map.of("GINJA_JAVA_OPTS", "-Xmx1g"), "mount")).safety())
                .isEqualTo(1000);
    }

    @Test
    void theUsualVariablesDoNotMakeAShortCommandReadEveryCommandsOptions() {
        CommandLine.ParseResult parsed = Main.commandLine().parseArgs("status", "/data");
        Configuration.apply(
                parsed,
                Map.of(
                        "GINJA_STORE", "s3://b/p",
                        "GINJA_PASSPHRASE", "secret",
                        "GINJA_PASSPHRASE_FILE", "/etc/passphrase",
                        "GINJA_VERSION", "1.0",
                        "GINJA_JSON", "yes"),
                () -> {
                    throw new AssertionError("every command was built");
                });
        assertThat(value(parsed.subcommand().commandSpec(), "--json")).isEqualTo(true);
    }

    @Test
    void aShortCommandRefusesASlipInItsOwnVariable() {
        assertThatThrownBy(() -> configure("", Map.of("GINJA_JSN", "1"), "status"))
                .hasMessage("unknown variable GINJA_JSN");
    }

    @Test
    void aBadValueIsNamedWithItsOrigin() {
        assertThatThrownBy(() -> configure("image-every = 30", Map.of(), "mount"))
                .hasMessage(
                        folder
                                + "/ginja.toml, line 1: '30' is not a duration with a unit, such as 500ms, 10s, 5m, 1h or 7d");
        assertThatThrownBy(() -> configure("", Map.of("GINJA_ONLINE", "maybe"), "mount"))
                .hasMessage("GINJA_ONLINE: 'maybe' is neither true nor false");
    }

    @Test
    void aKeyInTwoSpellingsIsRefused() {
        assertThatThrownBy(
                        () ->
                                configure(
                                        "image-every = '1h'\nimage_every = '2h'",
                                        Map.of(),
                                        "mount"))
                .hasMessageEndingWith("image-every is set twice");
    }
}
