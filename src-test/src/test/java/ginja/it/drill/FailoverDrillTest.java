package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Child;
import ginja.it.harness.Database;
import ginja.it.harness.Lab;
import ginja.it.harness.Load;
import ginja.it.harness.Machine;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.PostgresVersion;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two machines that take the database from each other, under load and at S=1. */
@BlackBox
@Tag("minio")
@Tag("soak")
@Tag("invariant-23")
@Timeout(value = 2, unit = TimeUnit.HOURS, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FailoverDrillTest {
    private enum Fate {
        KILLED,
        FROZEN,
        CUT_OFF,
        AT_WORK
    }

    private static final int FAILOVERS = Integer.getInteger("ginja.drill.disasters", 20);
    private static final Object[] OPTIONS = {"--safety=1", "--discard-unshipped"};

    @Test
    void postgres(Lab lab) {
        drill(lab, new PostgresSubject(PostgresVersion.any(), false), true);
    }

    @OnEachInnoDb
    @Tag("innodb")
    void innodb(MySqlVersion version, Lab lab) {
        drill(lab, new MySqlSubject(version, false), false);
    }

    private static <D extends Database> void drill(Lab lab, Subject<D> subject, boolean hot) {
        Random random = lab.random();
        Machine<D> primary = subject.prepare(lab).boot("--safety=1");
        subject.createTables(primary.database());
        Machine<D> standby = primary.another("second");
        for (int number = 1; number <= FAILOVERS; number++) {
            standby.standBy(OPTIONS);
            if (hot) {
                standby.database().start();
            }
            // Only the main load: the statements of the others may be breaks, which are no
            // failover.
            Load<D> load = subject.startMainLoad(lab, primary.database(), random.nextLong());
            load.awaitMore(20 + random.nextInt(200));
            Fate fate = Fate.values()[number % Fate.values().length];
            failOver(primary, standby, fate, hot);
            long lost = load.lostIn(standby.database());
            System.out.printf(
                    "%4d  %s, %s: %d acknowledged, %d lost%n",
                    number, subject, fate, load.acknowledged(), lost);
            assertThat(lost).as("commits lost").isZero();
            Machine<D> old = primary;
            primary = standby;
            standby = old;
        }
    }

    /** The old primary gets every chance to acknowledge what the new one lacks. */
    private static void failOver(Machine<?> primary, Machine<?> standby, Fate fate, boolean hot) {
        Child old = primary.mount().process();
        switch (fate) {
            case KILLED -> Child.kill(List.of(old, primary.database().process()));
            case FROZEN -> old.signal("STOP");
            case CUT_OFF -> primary.bucket().disconnect();
            case AT_WORK -> {}
        }
        standby.promote();
        if (!hot) {
            standby.database().start();
        }
        if (fate != Fate.KILLED) {
            old.signal("CONT");
            primary.bucket().reconnect();
            assertThat(old.awaitExit().exitCode()).as("fenced").isEqualTo(4);
            primary.database().kill();
        }
    }
}
