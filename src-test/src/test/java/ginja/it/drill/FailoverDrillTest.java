package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Lab;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.PostgresVersion;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The failover drill. The suite runs a short one, and {@code ./dev drill} as many as asked. */
@BlackBox
@Tag("minio")
@Tag("invariant-23")
class FailoverDrillTest {
    private static final int FAILOVERS = Integer.getInteger("ginja.drill.failovers", 4);
    private static final int SAFETY = Integer.getInteger("ginja.drill.safety", 1);
    private static final long BALLAST_BYTES = Long.getLong("ginja.drill.bytes", 0);
    private static final String ROW = "%4s  %-14s %-12s %6s %13s %5s %5s %8s%n";

    @Test
    void aPrimaryThatWasFrozenOrCutOffAcknowledgesNothingThatItsHeirLacks(Lab lab) {
        FailoverDrill<?> drill =
                new FailoverDrill<>(lab, new PostgresSubject(PostgresVersion.any(), false), 1, 0);

        assertThat(drill.failOver(FailoverDrill.Fate.FROZEN).lost()).isZero();
        assertThat(drill.failOver(FailoverDrill.Fate.CUT_OFF).lost()).isZero();
    }

    @Test
    @Tag("soak")
    @Timeout(value = 1, unit = TimeUnit.DAYS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void postgres(Lab lab) {
        List<PostgresVersion> versions = PostgresVersion.all();
        drill(lab, new PostgresSubject(versions.get(versions.size() - 1), false));
    }

    @OnEachInnoDb
    @Tag("innodb")
    @Tag("soak")
    @Timeout(value = 1, unit = TimeUnit.DAYS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void innodb(MySqlVersion version, Lab lab) {
        drill(lab, new MySqlSubject(version, false));
    }

    private static void drill(Lab lab, Subject<?> subject) {
        FailoverDrill<?> drill = new FailoverDrill<>(lab, subject, SAFETY, BALLAST_BYTES);
        System.out.printf(
                ROW, "#", "ENGINE", "OLD PRIMARY", "S", "ACKNOWLEDGED", "LATE", "LOST", "PROMOTE");
        FailoverDrill.Fate[] fates = FailoverDrill.Fate.values();
        for (int number = 1; number <= FAILOVERS; number++) {
            FailoverDrill.Fate fate = fates[number % fates.length];
            FailoverDrill.Result result = drill.failOver(fate);
            System.out.printf(
                    ROW,
                    number,
                    subject,
                    fate.name().toLowerCase(Locale.ROOT).replace('_', ' '),
                    SAFETY,
                    result.acknowledged(),
                    result.late(),
                    result.lost(),
                    "%.1f s".formatted(result.promotion().toMillis() / 1000.0));
            assertThat(result.lost()).as("commits lost").isLessThan(SAFETY);
        }
        drill.loseAndRestore();
    }
}
