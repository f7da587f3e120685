package ginja.cost;

import java.time.Duration;

/** B, T_B, S and T_S. The last never shows in a bill, as it is never below T_B. */
public record Batching(int batch, Duration batchTimeout, int safety, Duration safetyTimeout) {}
