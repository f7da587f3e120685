package ginja.cli.cost;

import java.util.List;
import java.util.stream.Collectors;

/**
 * A month at the pace that a mount has kept since it settled. Programs read these fields, so none
 * is ever renamed or removed.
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
                        stores.stream().map(Store::title).collect(Collectors.joining(" and ")),
                        Figures.roughly(seconds));
    }
}
