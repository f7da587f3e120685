package ginja.it.history;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Lab;
import ginja.it.harness.Outcome;
import ginja.it.harness.Recorder;
import ginja.it.harness.Site;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code --to} with no zone, at times when nothing was committed, in a zone not the server's. */
@BlackBox
@Tag("minio")
@Tag("scenario-9")
@Tag("scenario-10")
class TimeTargetTest {
    private static final ZoneId HOST = ZoneId.of("Europe/Berlin");

    @Test
    void aQuietTimeGivesAllBeforeItAndAWritableServer(Lab lab) {
        Site site = Site.withCluster(lab);
        site.mountWith("--boot", "--safety=1");
        site.database().start("timezone=Asia/Tokyo", "log_timezone=Asia/Tokyo");
        Instant began = now();
        Recorder first = Recorder.commit(site.database(), 3);
        Instant firstDone = now();
        // WAL with no commit in it, as an idle server writes.
        site.database().execute("CHECKPOINT", "SELECT pg_switch_wal()");
        Instant idle = now();
        Recorder second = Recorder.commit(site.database(), 2);
        Instant secondDone = now();
        site.lose();

        Site early = site.another("early");
        assertThat(restoreTo(early, idle)).isBetween(began, firstDone);
        assertThat(first.missingFrom(early.database())).isEmpty();
        assertThat(second.missingFrom(early.database())).hasSize(2);

        assertThat(restoreTo(site, now())).isBetween(idle, secondDone);
        second.assertAllIn(site.database());

        Site refused = site.another("refused");
        restore(refused, "2025-10-26 02:30")
                .assertRefusal(2, "happened twice in " + HOST, "+02:00");
        assertThat(refused.directory()).isEmptyDirectory();
    }

    /** Starts the copy, writes to it, and returns the time that was printed for its last commit. */
    private static Instant restoreTo(Site copy, Instant target) {
        // In the one hour of the year that is repeated, only an offset is accepted.
        Object typed = target.atZone(HOST).toLocalDateTime();
        boolean repeated =
                HOST.getRules().getValidOffsets(target.atZone(HOST).toLocalDateTime()).size() > 1;
        String printed = restore(copy, repeated ? target : typed).assertSuccess().stdout();
        assertThat(printed).contains(target.toString(), repeated ? "target: " : HOST.getId());
        copy.database().start();
        Recorder.commit(copy.database(), 1);
        return Instant.parse(printed.replaceAll("(?s).*the last commit is of (\\S+Z).*", "$1"));
    }

    private static Outcome restore(Site copy, Object time) {
        return copy.ginja()
                .withEnvironment(Map.of("TZ", HOST.getId()))
                .run("restore", "--store", copy.ginja().store(), "--to", time, copy.directory());
    }

    private static Instant now() {
        return Instant.now().truncatedTo(ChronoUnit.MICROS);
    }
}
