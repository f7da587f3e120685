package ginja.cost;

import java.time.Duration;
import java.util.List;

/**
 * The model of Alcântara, Oliveira and Bessani (Middleware 2017). Every batch in it fills, and
 * there are no time-outs.
 *
 * @param checkpointBytes what one checkpoint uploads
 * @param checkpointDuration with its upload
 */
public record PublishedModel(
        double sizeBytes,
        double commitsPerMinute,
        double compression,
        Duration checkpointPeriod,
        Duration checkpointDuration,
        double checkpointBytes,
        int restorePoints)
        implements CostModel {
    public static final double COMPRESSION = 1.43;
    public static final Duration CHECKPOINT_PERIOD = Duration.ofMinutes(60);
    public static final Duration CHECKPOINT_DURATION = Duration.ofMinutes(20);

    /** The largest object. The paper gives no size for a checkpoint, so one is taken to fit. */
    public static final double OBJECT_BYTES = 20e6;

    /** The mean of a chain that grows from 100% of the database to 150%. */
    private static final double MEAN_CHAIN = 1.25;

    private static final double PAGE_BYTES = 8192;
    private static final double RECORDS_PER_PAGE = 75;

    /** A download costs about this many months of storing the same bytes. */
    private static final double RECOVERY_MONTHS = 4;

    /** With the paper's own inputs for all the rest. */
    public static PublishedModel of(double sizeBytes, double commitsPerMinute) {
        return new PublishedModel(
                sizeBytes,
                commitsPerMinute,
                COMPRESSION,
                CHECKPOINT_PERIOD,
                CHECKPOINT_DURATION,
                OBJECT_BYTES,
                1);
    }

    /** The rough sum of the paper's Figure 1: the plain size, and so many uploads an hour. */
    public static Usage outline(double sizeBytes, double putsPerHour) {
        return new Usage(
                List.of(new Usage.Stored(Part.DUMP_STORAGE, sizeBytes, 0, 0)),
                List.of(Usage.Requests.puts(Part.LOG_PUTS, putsPerHour * Units.MONTH.toHours())),
                0);
    }

    @Override
    public Usage month(Batching batching) {
        double minutesOfLog = Units.seconds(checkpointPeriod.plus(checkpointDuration)) / 60;
        double logPages = Math.ceil(commitsPerMinute * minutesOfLog / RECORDS_PER_PAGE) + 1;
        return new Usage(
                List.of(
                        stored(Part.DUMP_STORAGE, sizeBytes * MEAN_CHAIN),
                        stored(Part.LOG_STORAGE, logPages * PAGE_BYTES)),
                List.of(
                        Usage.Requests.puts(
                                Part.LOG_PUTS,
                                commitsPerMinute * Units.MONTH.toMinutes() / batching.batch()),
                        Usage.Requests.puts(
                                Part.IMAGE_PUTS,
                                Units.timesAMonth(checkpointPeriod)
                                        * Math.ceil(checkpointBytes / OBJECT_BYTES))),
                0);
    }

    @Override
    public Recovery recovery(Batching batching, Prices prices) {
        Usage usage = month(batching);
        double storageUsd = usage.stored().stream().mapToDouble(prices::usd).sum();
        return new Recovery(usage.storedBytes(), 0, RECOVERY_MONTHS * storageUsd);
    }

    @Override
    public double peakCommitsPerSecond() {
        return commitsPerMinute / 60;
    }

    private Usage.Stored stored(Part part, double bytes) {
        return new Usage.Stored(part, restorePoints * bytes / compression, 0, 0);
    }
}
