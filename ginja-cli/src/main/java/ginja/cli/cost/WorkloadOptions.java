package ginja.cli.cost;

import ginja.cli.config.Quantities.Amount;
import ginja.cli.config.Quantities.CommitRate;
import ginja.cli.config.Quantities.Size;
import ginja.core.UsageException;
import ginja.cost.Measurement;
import ginja.cost.PublishedModel;
import ginja.cost.Units;
import ginja.cost.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the database does. An option beats what was measured, which beats an assumption. */
final class WorkloadOptions {
    private static final double USUAL_BYTES = 10 * Units.GB;
    private static final double USUAL_COMMITS_PER_MINUTE = 6;
    private static final double MAX_PEAK_COMMITS_PER_SECOND = 1e7;

    @Option(names = "--size", paramLabel = "SIZE", description = "The database (default: 10GB).")
    @Nullable Size size;

    @Option(
            names = "--commits-per-minute",
            paramLabel = "RATE",
            description = "The mean, such as 6, 100/s or 2000/day (default: 6).")
    @Nullable CommitRate commits;

    @Option(
            names = "--busy",
            paramLabel = "TIME/PERIOD",
            description = "All commits fall in this part of the time, such as 8h/day or 10s/5m.")
    Workload.@Nullable Bursts bursts;

    @Option(
            names = "--pages-per-commit",
            paramLabel = "N",
            description = "Pages of 8 KiB that a commit changes (default: 2).")
    @Nullable Amount pagesPerCommit;

    @Option(
            names = "--log-per-commit",
            paramLabel = "SIZE",
            description =
                    "Before compression (default: 500B, and each page whole once a checkpoint).")
    @Nullable Size logPerCommit;

    @Option(
            names = "--compression",
            paramLabel = "RATIO",
            description = "Plain bytes for each byte stored (default: 1.43).")
    @Nullable Amount compression;

    @Option(
            names = "--checkpoint-every",
            paramLabel = "TIME",
            description =
                    "PostgreSQL's checkpoint period; 0 for other engines (default: 5m, and 60m in the published model).")
    @Nullable Duration checkpointEvery;

    @Option(
            names = "--checkpoint-duration",
            paramLabel = "TIME",
            description = "Published model: a checkpoint and its upload (default: 20m).")
    Duration checkpointDuration = PublishedModel.CHECKPOINT_DURATION;

    @Option(
            names = "--checkpoint-size",
            paramLabel = "SIZE",
            description = "Published model: what a checkpoint uploads (default: 20MB).")
    Size checkpointSize = new Size(PublishedModel.OBJECT_BYTES);

    @Option(
            names = "--restore-points",
            paramLabel = "N",
            description = "Published model: how many are kept (default: 1).")
    int restorePoints = 1;

    /** The options for which neither the user nor a measurement had a value. */
    private final List<String> assumed = new ArrayList<>();

    /** Whether a bill can be made with no look at the store. */
    boolean suffice() {
        return size != null && commits != null;
    }

    boolean changeTheCommits() {
        return commits != null || bursts != null;
    }

    List<String> assumed() {
        return List.copyOf(assumed);
    }

    Workload workload(@Nullable Observation observed) {
        Measurement seen = observed == null ? Measurement.NONE : observed.measurement();
        double bytes = bytes(seen);
        double rate = rate(seen);
        Workload.Bursts busy = Objects.requireNonNullElse(bursts, Workload.Bursts.NONE);
        if (rate / 60 / busy.busyShare() > MAX_PEAK_COMMITS_PER_SECOND) {
            throw new UsageException(
                    "--busy and --commits-per-minute make more than 10 million commits a second",
                    "give the mean rate over busy and idle times");
        }
        Duration checkpoints =
                Objects.requireNonNullElse(
                        checkpointEvery,
                        observed == null
                                ? Observation.USUAL_CHECKPOINT_PERIOD
                                : Observation.duration(observed.checkpointSeconds()));
        double pages =
                choose(
                        "--pages-per-commit",
                        pagesPerCommit == null ? null : pagesPerCommit.value(),
                        seen.pagesPerCommit(),
                        Observation.USUAL_PAGES_PER_COMMIT);
        double log =
                choose(
                        "--log-per-commit",
                        logPerCommit == null ? null : logPerCommit.bytes(),
                        seen.logBytesPerCommit(),
                        Workload.usualLogBytesPerCommit(
                                bytes, rate / busy.busyShare(), pages, checkpoints));
        require(log >= 1, "--log-per-commit is below a byte", "500B");
        Workload.Compression measured = Observation.compression(seen);
        double ratio = ratio(seen);
        return new Workload(
                bytes,
                rate,
                busy,
                pages,
                log,
                compression == null ? measured : new Workload.Compression(ratio, ratio, ratio),
                checkpoints);
    }

    PublishedModel published(@Nullable Observation observed) {
        Measurement seen = observed == null ? Measurement.NONE : observed.measurement();
        Duration period =
                Objects.requireNonNullElse(checkpointEvery, PublishedModel.CHECKPOINT_PERIOD);
        require(
                !period.isZero(),
                "--checkpoint-every is 0, and the published model needs one",
                "60m");
        return new PublishedModel(
                bytes(seen),
                rate(seen),
                ratio(seen),
                period,
                checkpointDuration,
                checkpointSize.bytes(),
                restorePoints);
    }

    private double bytes(Measurement seen) {
        require(
                size == null || size.bytes() >= Workload.PAGE_BYTES,
                "--size is below a page",
                "10GB");
        OptionalDouble measured =
                seen.sizeBytes() == 0
                        ? OptionalDouble.empty()
                        : OptionalDouble.of(seen.sizeBytes());
        return choose("--size", size == null ? null : size.bytes(), measured, USUAL_BYTES);
    }

    private double rate(Measurement seen) {
        return choose(
                "--commits-per-minute",
                commits == null ? null : commits.perMinute(),
                seen.commitsPerMinute(),
                USUAL_COMMITS_PER_MINUTE);
    }

    private double ratio(Measurement seen) {
        require(
                compression == null || compression.value() >= 1,
                "--compression is below 1, as if data grew",
                "2 for data that shrinks to a half");
        return choose(
                "--compression",
                compression == null ? null : compression.value(),
                seen.dump().compression(),
                Observation.compression(seen).dumps());
    }

    private double choose(
            String option, @Nullable Double given, OptionalDouble measured, double usual) {
        if (given == null && measured.isEmpty()) {
            assumed.add(option);
        }
        return given == null ? measured.orElse(usual) : given;
    }

    private static void require(boolean sensible, String problem, String example) {
        if (!sensible) {
            throw new UsageException(problem, "give a value such as " + example);
        }
    }
}
