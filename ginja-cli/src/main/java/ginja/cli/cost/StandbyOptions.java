package ginja.cli.cost;

import ginja.cli.config.Pacing;
import ginja.cost.StandbyTraffic;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * A standby and heartbeats on the bill. One config file serves these and the commands that they
 * price.
 */
final class StandbyOptions {
    @Option(
            names = "--with-standby",
            description = "Add a standby outside the region. --poll and --failover-after imply it.")
    boolean standby;

    @Option(names = "--poll", paramLabel = "TIME", description = "As for standby (default: 1s).")
    @Nullable Duration poll;

    @Option(
            names = "--failover-after",
            paramLabel = "TIME",
            description = "As for standby (default: never).")
    @Nullable Duration failoverAfter;

    @Option(
            names = "--heartbeat",
            paramLabel = "TIME",
            description = "As for mount (default: none).")
    @Nullable Duration heartbeat;

    @Nullable StandbyTraffic traffic() {
        if (!standby && poll == null && failoverAfter == null) {
            return null;
        }
        Duration every = Objects.requireNonNullElse(poll, Pacing.USUAL_POLL);
        Pacing.checkStandby(every, failoverAfter);
        return new StandbyTraffic(
                every, Objects.requireNonNullElse(failoverAfter, Duration.ZERO), true);
    }

    Duration heartbeat(Duration measured) {
        Duration every = Objects.requireNonNullElse(heartbeat, measured);
        Pacing.checkHeartbeat(every);
        return every;
    }
}
