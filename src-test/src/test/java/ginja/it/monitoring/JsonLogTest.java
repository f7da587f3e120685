package ginja.it.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.Outcome;
import ginja.it.harness.Wait;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** {@code --log-format json}. */
@BlackBox
class JsonLogTest {
    @Test
    void progressWarningsRemarksAndErrorsAreOneObjectALine(Lab lab) throws IOException {
        Ginja ginja = Ginja.on(lab, Ginja.home(), "file://" + lab.path("store"));
        Path directory = lab.directory("data");
        Files.write(directory.resolve("notes"), new byte[16_384]);
        Files.createSymbolicLink(directory.resolve("out"), Path.of("/else\"where/café"));
        Path config = Files.writeString(lab.path("ginja.toml"), "log_format = ' JSON'");

        Mount mount = ginja.mount("--boot", directory, "--no-encryption", "--config", config);
        try (FileChannel inUse = FileChannel.open(directory.resolve("notes"))) {
            mount.process().signal("TERM");
            Wait.until("a line of the log", () -> mount.process().stderr().contains("is in use"));
            assertThat(inUse.size()).isEqualTo(16_384);
        }
        List<JsonObject> lines = lines(mount.process().awaitExit().assertSuccess());
        assertThat(messages(lines, "warning"))
                .anyMatch(message -> message.contains("/else\"where/café"))
                .anyMatch(message -> message.contains("is in use"));
        assertThat(lines)
                .filteredOn(line -> line.has("task"))
                .last()
                .satisfies(
                        line -> assertThat(line.get("done_bytes").getAsLong()).isEqualTo(16_384));

        Outcome refused =
                ginja.withEnvironment(Map.of("GINJA_LOG_FORMAT", "json"))
                        .failToMount(
                                "--recover",
                                lab.path("new"),
                                "--no-encryption",
                                "--to=2001-02-03T04:05:06Z");
        assertThat(refused.exitCode()).isEqualTo(1);
        lines = lines(refused);
        assertThat(messages(lines, "info")).anyMatch(message -> message.startsWith("target: 2001"));
        assertThat(messages(lines, "error")).hasSize(1);
        assertThat(lines.get(lines.size() - 1).get("hint").getAsString()).contains("\n");
    }

    @Test
    void evenAMistakeInTheArgumentsIsJson(Lab lab) {
        Outcome outcome =
                Ginja.on(lab, Ginja.home(), "")
                        .run("flush", "--timeout=soon", "--log-format", "json", "data");

        assertThat(outcome.exitCode()).isEqualTo(2);
        assertThat(messages(lines(outcome), "error")).singleElement().asString().contains("'soon'");
    }

    private static List<JsonObject> lines(Outcome outcome) {
        List<JsonObject> lines =
                outcome.stderr()
                        .lines()
                        .map(line -> JsonParser.parseString(line).getAsJsonObject())
                        .toList();
        assertThat(lines)
                .allSatisfy(
                        line ->
                                assertThat(Instant.parse(line.get("time").getAsString()))
                                        .isBefore(Instant.now()));
        return lines;
    }

    private static List<String> messages(List<JsonObject> lines, String level) {
        return lines.stream()
                .filter(line -> line.get("level").getAsString().equals(level))
                .map(line -> line.get("message").getAsString())
                .toList();
    }
}
