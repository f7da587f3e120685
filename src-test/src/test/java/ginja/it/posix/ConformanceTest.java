package ginja.it.posix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import ginja.it.harness.Outcome;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs pjdfstest and fsx on a real mount. {@code ./dev posix} installs them. */
@BlackBox
@Tag("posix")
class ConformanceTest {
    private static final Duration PATIENCE = Duration.ofMinutes(9);
    private static final int FSX_OPERATIONS = 100_000;

    @Test
    void pjdfstestFailsOnlyTheExplainedCases(Lab lab) throws IOException {
        Path bindfs = Files.createDirectory(lab.path("bindfs"));
        lab.check(Command.of("bindfs", Files.createDirectory(lab.path("beneath")), bindfs));
        pjdfstest(lab, "a bare directory", Files.createDirectory(lab.path("bare")));
        Cases reference = pjdfstest(lab, "bindfs", bindfs);
        EmptyMount ginja = EmptyMount.boot(lab, "postgres");
        Cases cases = pjdfstest(lab, "Ginja", ginja.directory());

        List<String> explained =
                resource("pjdfstest-failures.txt")
                        .lines()
                        .filter(line -> !line.isBlank() && !line.startsWith("#"))
                        .toList();
        assertThat(cases.that("FAILED"))
                .as("the failures in:%n%s", cases.output())
                .containsExactlyInAnyOrderElementsOf(explained);
        assertThat(cases.that("ok").size()).isGreaterThanOrEqualTo(reference.that("ok").size());
        ginja.mount().unmount();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ordered.conf", "image-only"})
    void fsxPassesAndItsFileIsRestored(String name, Lab lab) throws IOException {
        EmptyMount ginja = EmptyMount.boot(lab, "postgres");
        Path file = ginja.directory().resolve(name);
        Path config = Files.writeString(lab.path("fsx.toml"), resource("fsx.toml"));
        long seed = lab.random().nextLong() >>> 1;
        Command fsx =
                Command.of(program("FSX"), "-f", config, "-P", lab.path("logs"))
                        .with("-N", FSX_OPERATIONS, "-S", seed, file);

        Outcome outcome = lab.start(fsx).awaitExit(PATIENCE).assertSuccess();
        System.out.printf("fsx, %,d operations on %s: %s", FSX_OPERATIONS, name, outcome.stdout());
        ginja.mount().flush();

        assertThat(ginja.restore().resolve(name)).hasSameBinaryContentAs(file);
        ginja.mount().unmount();
    }

    private record Cases(String output) {
        List<String> that(String verdict) {
            return Pattern.compile("(?m)^(\\S+) +" + verdict + "$")
                    .matcher(output)
                    .results()
                    .map(line -> line.group(1))
                    .toList();
        }
    }

    private static Cases pjdfstest(Lab lab, String subject, Path directory) throws IOException {
        Path config = Files.writeString(lab.path("pjdfstest.toml"), resource("pjdfstest.toml"));
        Command command = Command.of(program("PJDFSTEST"), "-c", config, "-p", directory);
        Outcome outcome = lab.start(command).awaitExit(PATIENCE);
        assertThat(outcome.stdout()).as("%s", outcome).contains("\nSummary: ");
        Cases cases = new Cases(outcome.stdout());
        System.out.printf(
                "pjdfstest on %s: %d passed, %d failed, %d skipped%n",
                subject,
                cases.that("ok").size(),
                cases.that("FAILED").size(),
                cases.that("skipped").size());
        return cases;
    }

    private static String program(String name) {
        String variable = "GINJA_TEST_" + name;
        return Objects.requireNonNull(System.getenv(variable), variable + ": use ./dev posix");
    }

    private static String resource(String name) throws IOException {
        try (InputStream in = ConformanceTest.class.getResourceAsStream(name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
