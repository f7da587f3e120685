package ginja.core.log;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A histogram of how long uploads took.
 *
 * @param counts one for each of the {@link #BOUNDS}, and a last one for all that took longer
 */
public record Latencies(List<Long> counts, Duration total) {
    /** Inclusive upper bounds: from a store next door to one that was down for minutes. */
    public static final List<Duration> BOUNDS =
            LongStream.of(5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 120_000)
                    .mapToObj(Duration::ofMillis)
                    .toList();

    public static final Latencies NONE =
            new Latencies(Collections.nCopies(BOUNDS.size() + 1, 0L), Duration.ZERO);

    Latencies with(Duration taken) {
        int found = Collections.binarySearch(BOUNDS, taken);
        int bucket = found >= 0 ? found : -found - 1;
        List<Long> changed = new ArrayList<>(counts);
        changed.set(bucket, changed.get(bucket) + 1);
        return new Latencies(Collections.unmodifiableList(changed), total.plus(taken));
    }
}
