package ginja.cli.cost;

import java.util.List;
import java.util.stream.Collectors;

/**
 * A month at the pace that a mount has kept since it settled. Programs read the fields that are not
 * {@link #INTERNAL}, so none of those is ever renamed or removed.
 *
 * @param seconds how long that pace was measured
 * @param observation for {@code ginja cost}, as are the time-outs and the heartbeat
 */
public record Projection(
        double monthlyUsd,
        double seconds,
        List<Store> stores,
        Observation observation,
        double batchTimeoutSeconds,
        double safetyTimeoutSeconds,
        double heartbeatSeconds) {
    /** They reach {@code ginja cost}, and {@code status --json} leaves them out. */
    public static final List<String> INTERNAL =
            List.of(
                    "observation",
                    "batch_timeout_seconds",
                    "safety_timeout_seconds",
                    "heartbeat_seconds");

    /**
     * The requests are those really made, scaled to a month. Their price is before any free tier.
     *
     * @param storedBytes what the model expects once the retention window has filled
     */
    public record Store(
            String provider,
            String title,
            double monthlyUsd,
            double requestsUsd,
            double puts,
            double lists,
            double gets,
            double storedBytes) {}

    /** For the status. */
    public String describe() {
        return "%s a month at the prices of %s, going by the last %s"
                .formatted(
                        Figures.dollars(monthlyUsd),
                        stores.stream()
                                .map(Store::title)
                                .distinct()
                                .collect(Collectors.joining(" and ")),
                        Figures.roughly(seconds));
    }
}
