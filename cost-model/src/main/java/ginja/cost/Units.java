package ginja.cost;

import java.time.Duration;

/** The month and the gigabyte of a bill. */
public final class Units {
    public static final Duration MONTH = Duration.ofDays(30);
    public static final double MONTH_SECONDS = seconds(MONTH);
    public static final double GB = 1e9;

    static final double MILLION = 1e6;

    private Units() {}

    public static double seconds(Duration duration) {
        return duration.toMillis() / 1000.0;
    }

    /** How often in a month something happens that has this period. Zero is never. */
    static double timesAMonth(Duration period) {
        return period.isZero() ? 0 : MONTH_SECONDS / seconds(period);
    }
}
