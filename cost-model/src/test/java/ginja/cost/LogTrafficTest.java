package ginja.cost;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LogTrafficTest {
    private static final int COMMITS = 300_000;

    /** Batches as the commit queue cuts them, one record at a time. */
    private static final class Queue {
        private final Batching batching;
        private double due;
        private int commits;
        private long objects;

        Queue(Batching batching) {
            this.batching = batching;
        }

        void append(double now, int commit) {
            if (now >= due || commits >= batching.batch()) {
                objects++;
                commits = 0;
                due = now + Units.seconds(batching.batchTimeout());
            }
            commits += commit;
        }
    }

    /** The engine has two timers, each of which logs a record if there was a commit meanwhile. */
    private static double simulate(Workload workload, Batching batching) {
        Random random = new Random(1);
        Queue queue = new Queue(batching);
        double busy = Units.seconds(workload.bursts().busy());
        double every = Units.seconds(workload.bursts().every());
        double[] periods = {15.01, 300.7};
        double[] pending = {Double.MAX_VALUE, Double.MAX_VALUE};
        double busyClock = 0;
        double now = 0;
        for (int i = 0; i < COMMITS; i++) {
            busyClock += random.nextExponential() / workload.peakCommitsPerSecond();
            now = Math.floor(busyClock / busy) * every + busyClock % busy;
            while (Math.min(pending[0], pending[1]) < now) {
                int timer = pending[0] < pending[1] ? 0 : 1;
                queue.append(pending[timer], 0);
                pending[timer] = Double.MAX_VALUE;
            }
            queue.append(now, 1);
            for (int timer = 0; timer < periods.length; timer++) {
                pending[timer] = Math.ceil(now / periods[timer]) * periods[timer];
            }
        }
        return queue.objects / now;
    }

    private static double predict(Workload workload, Batching batching) {
        return new LogTraffic(workload, Fixtures.DEFAULTS, batching).objectsPerSecond(0);
    }

    @ParameterizedTest(name = "{0} a minute in {1} s of {2}, B {3}, T_B {4} s")
    @CsvSource({
        "0.1, 1, 1, 100, 30",
        "1, 1, 1, 100, 30",
        "6, 1, 1, 100, 30",
        "6, 1, 1, 100, 5",
        "6, 1, 1, 3, 10",
        "6, 1, 1, 2, 30",
        "6, 1, 1, 1, 30",
        "200, 1, 1, 100, 30",
        "6000, 1, 1, 100, 30",
        "6000, 1, 1, 3000, 30",
        "6, 28800, 86400, 100, 30",
        "60, 10, 300, 100, 30",
        "6, 2, 600, 100, 30",
        "600, 5, 60, 250, 10",
        "600, 1, 4, 100, 30"
    })
    void theFormulasAgreeWithASimulatedQueue(
            double perMinute, int busy, int every, int batch, int timeout) {
        Workload.Bursts bursts =
                new Workload.Bursts(Duration.ofSeconds(busy), Duration.ofSeconds(every));
        Workload workload = Fixtures.workload(perMinute, 2, bursts);
        Batching batching = Fixtures.batching(batch, timeout);
        assertThat(predict(workload, batching))
                .isCloseTo(simulate(workload, batching), withinPercentage(10));
    }

    @Test
    void aBatchEndsAt20Megabytes() {
        assertThat(predict(Fixtures.workload(60 * 5000), Fixtures.batching(1_000_000, 30)))
                .isCloseTo(5000 * 1000 / 20e6, withinPercentage(0.1));
    }

    @Test
    void commitsShareTheUploadsThatTheLatencyAllows() {
        Workload busy = Fixtures.workload(60 * 5000);
        Duration timeout = Duration.ofSeconds(30);
        assertThat(predict(busy, new Batching(1, timeout, 1, timeout)))
                .isCloseTo(1 / 0.03, withinPercentage(0.1));
        assertThat(predict(busy, new Batching(1, timeout, 1000, timeout)))
                .isCloseTo(5 / 0.03, withinPercentage(0.1));
    }
}
