package ginja.cli.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import ginja.cost.Workload;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class QuantitiesTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "10GB|10e9", "' 10 gb '|10e9", "10G|10e9", "10\u00a0Gb|10e9", "1.5TB|1.5e12",
                "1,5 TB|1.5e12", ".5t|5e11", "10GiB|10737418240", "10Gi|10737418240", "500B|500",
                "8192 bytes|8192", "1 000 MB|1e9", "1,000,000 kB|1e9", "1e3 MB|1e9", "0|0"
            })
    void sizes(String typed, double bytes) {
        assertThat(Quantities.size(typed).bytes()).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "10", "", "GB", "-1GB", "ten GB", "10 GB/s", "10XB", "1.2.3GB", "NaN", "1e999GB",
                "5000PB", "1 0GB", "1,500GB"
            })
    void nonsenseIsNoSize(String typed) {
        assertThatThrownBy(() -> Quantities.size(typed))
                .isInstanceOf(TypeConversionException.class)
                .hasMessageStartingWith("'" + typed + "'");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "6|6",
                "0.5|0.5",
                "6/min|6",
                "100/s|6000",
                "100 TPS|6000",
                "100tps|6000",
                "6k|6000",
                "6k/s|360000",
                "60 per hour|1",
                "1440 commits a day|1",
                "10 / 5m|2",
                "43200/month|1",
                "6_000|6000"
            })
    void rates(String typed, double perMinute) {
        assertThat(Quantities.commitRate(typed).perMinute())
                .isCloseTo(perMinute, withinPercentage(1e-9));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "-6",
                "many",
                "6/",
                "6/0s",
                "6/fortnight",
                "6m",
                "6GB",
                "2000000/s",
                "1e-30"
            })
    void nonsenseIsNoRate(String typed) {
        assertThatThrownBy(() -> Quantities.commitRate(typed))
                .isInstanceOf(TypeConversionException.class)
                .hasMessageStartingWith("'" + typed + "'");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "1|1",
                "$1|1",
                "1$|1",
                "2.50 USD|2.5",
                "2,50|2.5",
                "0,023|0.023",
                "$20/month|20",
                "1 dollar a month|1",
                "1.0E-4|0.0001"
            })
    void dollars(String typed, double usd) {
        assertThat(Quantities.dollars(typed).usd()).isEqualTo(usd);
    }

    @Test
    void whatCouldBeMisreadIsRefused() {
        assertThatThrownBy(() -> Quantities.dollars("$1,500"))
                .hasMessage("'$1,500' could mean 1500 or 1.500: write one of those");
        assertThatThrownBy(() -> Quantities.dollars("€1")).hasMessageContaining("US dollars");
        assertThatThrownBy(() -> Quantities.dollars("1/day")).hasMessageContaining("US dollars");
        assertThatThrownBy(() -> Quantities.amount("1".repeat(1_000_000)))
                .hasMessageStartingWith("more than 100 characters");
    }

    @ParameterizedTest
    @ValueSource(strings = {"8h/day", "8h/1d", "8 hours a day", "8H every 24h", "480m per day"})
    void bursts(String typed) {
        assertThat(Quantities.bursts(typed))
                .isEqualTo(new Workload.Bursts(Duration.ofHours(8), Duration.ofDays(1)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"8h", "25h/day", "0/day", "8/day", "1d/31d"})
    void nonsenseIsNoBurst(String typed) {
        assertThatThrownBy(() -> Quantities.bursts(typed))
                .isInstanceOf(TypeConversionException.class);
    }
}
