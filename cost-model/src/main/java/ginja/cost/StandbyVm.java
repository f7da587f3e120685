package ginja.cost;

/** What people pay for in Ginja's place: a second machine that is always on. These are quotes. */
public record StandbyVm(String description, double usd) {
    private static final double T3_MEDIUM_HOUR_USD = 0.0416;
    private static final double GP3_GB_MONTH_USD = 0.08;

    /** Between the paper's laboratory and its hospital. */
    private static final double LARGE_BYTES = 100 * Units.GB;

    /** On demand in a US region, with no VPN and no traffic. */
    public static StandbyVm today(double sizeBytes) {
        return new StandbyVm(
                "an AWS t3.medium and a gp3 disk; unconfirmed",
                T3_MEDIUM_HOUR_USD * Units.MONTH.toHours()
                        + sizeBytes / Units.GB * GP3_GB_MONTH_USD);
    }

    /** The paper's two, of May 2017. */
    public static StandbyVm published(double sizeBytes) {
        return sizeBytes <= LARGE_BYTES
                ? new StandbyVm("an AWS m3.medium, a VPN and 100 IOPS, in 2017", 93.4)
                : new StandbyVm("an AWS m3.large, a VPN and 500 IOPS, in 2017", 291.5);
    }
}
