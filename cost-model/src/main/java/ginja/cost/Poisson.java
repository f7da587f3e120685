package ginja.cost;

/** The number of events in a stretch of time, when they come at random. */
final class Poisson {
    /** Beyond this many standard deviations, a count is as good as impossible. */
    private static final double REACH = 9;

    private Poisson() {}

    /** The chance of at least one. */
    static double any(double mean) {
        return -Math.expm1(-mean);
    }

    static double atLeast(double mean, int count) {
        return Math.max(0, Math.min(1, cappedMean(mean, count) - cappedMean(mean, count - 1)));
    }

    /** The mean of the count, if counting stops at the cap. */
    static double cappedMean(double mean, double cap) {
        double reach = REACH * (Math.sqrt(mean) + 2);
        if (mean == 0 || cap >= mean + reach || cap <= mean - reach) {
            return Math.min(mean, cap);
        }
        // Weights are relative to the first count, as the chances themselves would underflow.
        double weight = 1;
        double weights = 0;
        double sum = 0;
        for (long count = (long) Math.max(0, mean - reach); count <= mean + reach; count++) {
            weights += weight;
            sum += weight * Math.min((double) count, cap);
            weight *= mean / (double) (count + 1);
        }
        return sum / weights;
    }
}
