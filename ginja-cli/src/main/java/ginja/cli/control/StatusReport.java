package ginja.cli.control;

import ginja.cli.output.Exit;
import ginja.cli.output.Text;
import ginja.core.format.RootEntry;
import ginja.core.mount.Health;
import ginja.core.mount.Setup;
import ginja.core.store.RetryingStore;
import ginja.cost.RequestPrices;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What {@code status} shows. Programs read these fields, so none is ever renamed or removed. */
public record StatusReport(
        String state,
        List<String> reasons,
        List<String> errors,
        List<String> warnings,
        List<Page> corruptPages,
        String store,
        @Nullable String processor,
        int batch,
        int safety,
        long commitsAtRisk,
        double secondsAtRisk,
        long commits,
        long epoch,
        long logObjects,
        long images,
        boolean imageRunning,
        long imagePages,
        @Nullable String lastImage,
        long checkpoints,
        @Nullable Double checkpointPeriodSeconds,
        @Nullable Double checkpointDurationSeconds,
        long bytesUploaded,
        long requests,
        double requestCostUsd,
        double retainSeconds,
        long gcPasses,
        long gcObjects,
        long gcBytes) {

    public record Page(String file, long offset) {}

    public static StatusReport of(Setup setup, Health health) {
        RootEntry head = health.images().head();
        RetryingStore.Usage usage = health.usage();
        return new StatusReport(
                health.state().name().toLowerCase(Locale.ROOT),
                health.reasons(),
                health.errors(),
                health.warnings(),
                health.corruptPages().stream()
                        .map(page -> new Page(page.path().toString(), page.offset()))
                        .toList(),
                setup.store().location(),
                head.processor(),
                setup.limits().batch(),
                setup.limits().safety(),
                health.commitsAtRisk(),
                Text.seconds(health.timeAtRisk()),
                health.log().commits(),
                head.epoch().number(),
                health.log().confirmedObjects(),
                health.images().published(),
                health.images().running(),
                health.images().pagesUploaded(),
                head.image() == null ? null : head.image().completed().toString(),
                health.checkpoints().count(),
                seconds(health.checkpoints().period()),
                seconds(health.checkpoints().duration()),
                usage.bytesUploaded(),
                usage.writes() + usage.lists() + usage.reads(),
                RequestPrices.S3_STANDARD.usd(usage.writes(), usage.lists(), usage.reads()),
                Text.seconds(head.retention().window()),
                health.collection().passes(),
                health.collection().objects(),
                health.collection().bytes());
    }

    /** Before the mount is the store's writer. */
    public static StatusReport starting(Setup setup) {
        return new StatusReport(
                "unprotected",
                List.of("the mount is not ready yet"),
                setup.store().errors(),
                List.of(),
                List.of(),
                setup.store().location(),
                null,
                setup.limits().batch(),
                setup.limits().safety(),
                0,
                0,
                0,
                0,
                0,
                0,
                false,
                0,
                null,
                0,
                null,
                null,
                0,
                0,
                0,
                0,
                0,
                0,
                0);
    }

    public int exitCode() {
        return switch (state) {
            case "protected" -> Exit.DONE;
            case "fenced" -> Exit.FENCED;
            default -> Exit.FAILED;
        };
    }

    private static @Nullable Double seconds(@Nullable Duration duration) {
        return duration == null ? null : Text.seconds(duration);
    }
}
