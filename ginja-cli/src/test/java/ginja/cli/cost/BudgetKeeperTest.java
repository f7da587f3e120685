package ginja.cli.cost;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ginja.core.log.Pace;
import ginja.cost.Part;
import ginja.cost.Usage;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class BudgetKeeperTest {
    /** On S3, $0.23 of storage and $0.27 of other requests than the log's. */
    private static final Usage MONTH =
            new Usage(
                    List.of(new Usage.Stored(Part.DUMP_STORAGE, 10e9, 0, 0)),
                    List.of(
                            new Usage.Requests(Part.LOG_PUTS, 1e9, 0, 0, 0),
                            new Usage.Requests(Part.IMAGE_PUTS, 50_000, 0, 0, 0),
                            new Usage.Requests(Part.HOUSEKEEPING, 0, 4000, 0, 0)),
                    0);

    private static Duration interval(double usd, String... providers) {
        return BudgetKeeper.interval(usd, MONTH, new PriceOptions().named(List.of(providers)));
    }

    @Test
    void theLogGetsWhatEveryStoreLeaves() {
        assertThat(interval(1, "s3").toMillis()).isCloseTo(25_920, within(1L));
        assertThat(interval(2, "s3", "s3").toMillis()).isCloseTo(25_920, within(1L));
        assertThat(interval(0.49, "s3")).isEqualTo(Pace.MONTH);
        assertThat(interval(1, "b2")).isZero();
    }
}
