package ginja.cost;

import java.time.Duration;

/**
 * All of a mount's settings and surroundings that bear on the bill, but for its batching.
 *
 * @param latency how long the store takes to confirm an upload
 * @param pollEvery how often a standby asks for the next log object; zero if there is none
 * @param heartbeatEvery zero if the primary writes no heartbeat
 */
public record Deployment(
        Duration imageEvery,
        Duration retain,
        int uploaders,
        Duration latency,
        Duration pollEvery,
        Duration heartbeatEvery) {
    public static final Duration USUAL_LATENCY = Duration.ofMillis(30);

    /** With no standby. */
    public static Deployment of(Duration imageEvery, Duration retain, int uploaders) {
        return new Deployment(
                imageEvery, retain, uploaders, USUAL_LATENCY, Duration.ZERO, Duration.ZERO);
    }

    Deployment withoutPolls() {
        return new Deployment(
                imageEvery, retain, uploaders, latency, Duration.ZERO, heartbeatEvery);
    }
}
