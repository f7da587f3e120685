package ginja.cli.config;

import ginja.cli.output.Text;
import ginja.core.UsageException;
import ginja.core.log.Limits;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How much may be lost, and how commits are batched. */
public final class LimitOptions {
    private static final int DEFAULT_BATCH = 100;
    private static final Duration DEFAULT_BATCH_TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_UPLOADERS = 32;

    @Option(
            names = "--safety",
            paramLabel = "S",
            description =
                    "Hold the database back before S commits could be lost; 1 loses none (default: 1000).")
    int safety = 1000;

    @Option(
            names = "--safety-timeout",
            paramLabel = "TIME",
            description = "Hold it back too while a commit this old is not stored (default: 60s).")
    Duration safetyTimeout = Duration.ofSeconds(60);

    @Option(
            names = "--batch",
            paramLabel = "B|auto",
            description =
                    "Upload at B commits; auto makes the largest batches that do not stall the database (default: 100, or S if that is less).")
    @Nullable BatchSize batch;

    @Option(
            names = "--batch-timeout",
            paramLabel = "TIME",
            description =
                    "Upload at the latest this long after a write (default: 30s, or the safety time-out if that is less; with --batch auto, just before that).")
    @Nullable Duration batchTimeout;

    @Option(
            names = "--uploaders",
            paramLabel = "N",
            description = "Parallel uploads of the log (default: 5).")
    int uploaders = 5;

    public Limits limits() {
        if (batch != null && batch.commits() > safety) {
            throw new UsageException(
                    "--batch %d is above --safety %d, so a batch could never fill"
                            .formatted(batch.commits(), safety),
                    "lower --batch, or leave it out");
        }
        if (batchTimeout != null && batchTimeout.compareTo(safetyTimeout) > 0) {
            throw new UsageException(
                    "--batch-timeout %s is above --safety-timeout %s"
                            .formatted(Text.duration(batchTimeout), Text.duration(safetyTimeout)),
                    "lower --batch-timeout, or raise --safety-timeout");
        }
        if (uploaders > MAX_UPLOADERS) {
            throw new UsageException(
                    "--uploaders %d is above the limit of %d".formatted(uploaders, MAX_UPLOADERS),
                    "lower it");
        }
        if (BatchSize.AUTO.equals(batch)) {
            Duration timeout = Objects.requireNonNullElse(batchTimeout, safetyTimeout);
            return new Limits(safety, timeout, safety, safetyTimeout, uploaders).adapting();
        }
        return new Limits(
                batch == null ? Math.min(DEFAULT_BATCH, safety) : batch.commits(),
                Objects.requireNonNullElse(
                        batchTimeout,
                        Collections.min(List.of(DEFAULT_BATCH_TIMEOUT, safetyTimeout))),
                safety,
                safetyTimeout,
                uploaders);
    }
}
