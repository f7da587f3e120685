package ginja.it.standby;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.Mount;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlTemplates;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.Recorder;
import ginja.it.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A standby that shares nothing with its primary but the store. */
@BlackBox
@Tag("minio")
@Tag("invariant-23")
class StandbyTest {
    @OnEachInnoDb
    @Tag("innodb")
    @Tag("wide")
    void aLivePrimaryIsReplacedWithNoLossAndRejoins(MySqlVersion version, Lab lab) {
        Machine<MySql> first = MySqlTemplates.small(lab, version).boot("--safety=1");
        Machine<MySql> second = first.another("second");
        second.standBy("--safety=1");
        assertThat(second.database().tryStart()).as("a server on a standby's files").isFalse();
        Recorder recorder = Recorder.start(first.database(), 3);
        recorder.awaitMore(100);

        second.promote();
        second.database().start();
        assertThat(first.mount().process().awaitExit().exitCode()).as("fenced").isEqualTo(4);
        first.database().kill();
        recorder.assertAllIn(second.database());

        first.standBy("--safety=1", "--discard-unshipped");
        Recorder more = Recorder.commit(second.database(), 30);
        second.lose();
        first.promote();
        first.database().start();
        more.assertAllIn(first.database());
        Recorder last = Recorder.commit(first.database(), 10);
        first.lose();
        MySql restored = first.restore();
        Stream.of(recorder, more, last).forEach(each -> each.assertAllIn(restored));
    }

    @Test
    void plainFilesAreFollowedThroughCrashesAndTakenOverAfterASilence(Lab lab) throws IOException {
        Bucket bucket = new Bucket(lab).withCheapKey();
        Ginja ginja = Ginja.on(lab, bucket);
        Path data = lab.directory("data");
        Path copy = lab.path("copy");
        Mount primary = ginja.mount("--boot", data, "--safety=1", "--heartbeat=1s");
        Ginja elsewhere = Ginja.on(lab, bucket.fromAnotherMachine());
        Mount standby = elsewhere.standBy(copy);
        assertThat(copy.resolve("note")).doesNotExist();
        write(lab, data, "one");
        awaitNote(copy, "one");
        assertThat(lab.run(Command.shell("echo mine >\"$1/note\"", copy)).stderr())
                .contains("Read-only");

        // The standby misses a break, and is itself killed.
        standby.kill();
        primary.kill();
        primary = ginja.mount("--reboot", data, "--safety=1", "--heartbeat=1s");
        write(lab, data, "two");
        standby =
                elsewhere.standBy(
                        copy,
                        "--failover-after=4s",
                        "--promote-command",
                        "echo promoted >\"$1/note\"");
        awaitNote(copy, "two");
        write(lab, data, "six");
        awaitNote(copy, "six");

        bucket.disconnect();
        awaitNote(copy, "promoted");
        standby.awaitState("protected");
        bucket.reconnect();
        assertThat(primary.process().awaitExit().exitCode())
                .as("the idle primary is fenced")
                .isEqualTo(4);
        standby.flush();
        ginja.restore(lab.path("restored")).assertSuccess();
        assertThat(lab.path("restored/note")).hasContent("promoted");
    }

    private static void write(Lab lab, Path directory, String text) {
        lab.check(
                Command.shell(
                        "echo \"$2\" >\"$1/new\" && mv \"$1/new\" \"$1/note\" && sync \"$1/note\"",
                        directory,
                        text));
    }

    private static void awaitNote(Path directory, String text) {
        Path note = directory.resolve("note");
        Wait.until(
                "the note " + text,
                () -> Files.exists(note) && Files.readString(note).strip().equals(text));
    }
}
