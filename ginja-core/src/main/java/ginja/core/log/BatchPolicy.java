package ginja.core.log;

import java.time.Duration;

/**
 * Decides when a batch that nothing waits for is due: by B and T_B, by the {@link Headroom} if
 * batches adapt, and later than that while the {@link Allowance} is spent. It has no thread, lock
 * or clock of its own.
 */
final class BatchPolicy {
    private final Limits limits;
    private final Headroom headroom;
    private final Allowance allowance = new Allowance();
    private Duration interval = Duration.ZERO;

    BatchPolicy(Limits limits) {
        this.limits = limits;
        this.headroom = new Headroom(limits);
    }

    /** For a batch with that many commits, whose oldest record is that old. 0 or less is now. */
    long nanosUntilDue(long commits, long ageNanos, long nowNanos) {
        long latest =
                commits >= headroom.largestBatch() ? 0 : headroom.longestWaitNanos() - ageNanos;
        long asked = commits >= limits.batch() ? 0 : limits.batchTimeout().toNanos() - ageNanos;
        long wanted = limits.adaptive() ? Math.min(asked, latest) : asked;
        // A budget only ever delays, and never so far that the database would have to wait.
        return Math.max(wanted, Math.min(allowance.nanosUntilAffordable(nowNanos), latest));
    }

    /**
     * Whether a sync's wait should not make the open batch due. Cut by the headroom, a batch that a
     * sync needs is due already, so the sync waits for an earlier one, and a cut would gain it
     * nothing.
     */
    boolean sparesUploads(long nowNanos) {
        return limits.adaptive() || allowance.nanosUntilAffordable(nowNanos) > 0;
    }

    void committed(int count, long nowNanos) {
        headroom.committed(count, nowNanos);
    }

    void commitWaits(long nowNanos) {
        headroom.commitWaits(nowNanos);
    }

    void cut(long nowNanos) {
        allowance.spend(nowNanos);
    }

    void confirmed(long cutNanos, long nowNanos) {
        headroom.confirmed(cutNanos, nowNanos);
    }

    void setInterval(Duration changed, long nowNanos) {
        interval = changed;
        allowance.setInterval(changed, nowNanos);
    }

    Pace pace(long nowNanos) {
        int batch = limits.batch();
        if (limits.adaptive()) {
            batch = headroom.largestBatch();
        } else if (allowance.nanosUntilAffordable(nowNanos) > 0) {
            batch = Math.max(batch, headroom.largestBatch());
        }
        return new Pace(
                batch,
                Duration.ofNanos(nanosUntilDue(0, 0, nowNanos)),
                interval,
                allowance.overdraft(nowNanos));
    }
}
