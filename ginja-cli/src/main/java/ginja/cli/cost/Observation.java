package ginja.cli.cost;

import ginja.cost.Measurement;
import ginja.cost.PublishedModel;
import ginja.cost.Workload;
import java.time.Duration;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/**
 * What a mount or a store shows of a database, and of the settings that it runs under. It travels
 * in the status, so its times are plain numbers.
 */
public record Observation(
        Measurement measurement,
        double checkpointSeconds,
        double retainSeconds,
        @Nullable Double imageEverySeconds) {
    static final double USUAL_PAGES_PER_COMMIT = 2;

    /** PostgreSQL's default. */
    static final Duration USUAL_CHECKPOINT_PERIOD = Duration.ofMinutes(5);

    /** Only PostgreSQL's images wait for a checkpoint. */
    static double checkpointSeconds(String processor, @Nullable Duration measured) {
        Duration period = measured == null ? USUAL_CHECKPOINT_PERIOD : measured;
        return processor.equals("postgres") ? period.toMillis() / 1000.0 : 0;
    }

    static Duration duration(double seconds) {
        return Duration.ofMillis(Math.round(seconds * 1000));
    }

    /** Pages of one database compress alike, so either kind of image stands in for the other. */
    static Workload.Compression compression(Measurement seen) {
        OptionalDouble changes = seen.images().changed().compression();
        double dumps = seen.dump().compression().orElse(changes.orElse(PublishedModel.COMPRESSION));
        return new Workload.Compression(
                dumps, changes.orElse(dumps), seen.log().volume().compression().orElse(dumps));
    }
}
