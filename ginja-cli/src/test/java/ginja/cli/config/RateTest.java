package ginja.cli.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateTest {
    @ParameterizedTest
    @CsvSource({
        "10MB/s, 10000000",
        "' 10 MB / sec ', 10000000",
        "10MBps, 10000000",
        "10 mbytes/s, 10000000",
        "10 MiB, 10485760",
        "10mib/s, 10485760",
        "80Mbit, 10000000",
        "80 MBIT/S, 10000000",
        "80Mbps, 10000000",
        "0.5 Gbit/s, 62500000",
        "500KB/s, 500000",
        "20000 B/s, 20000",
        "0, 0",
        "0MB/s, 0",
        "Off, 0"
    })
    void readsRatesAsPeopleTypeThem(String typed, long bytesPerSecond) {
        assertThat(Rate.parse(typed).bytesPerSecond()).isEqualTo(bytesPerSecond);
    }

    @ParameterizedTest
    @CsvSource({
        "10, not a rate with a unit",
        "10M, not a rate with a unit",
        "'1,5MB/s', not a rate with a unit",
        "-1MB/s, not a rate with a unit",
        "10MB/h, not a rate with a unit",
        "'', not a rate with a unit",
        "10mb/s, could mean bits or bytes",
        "10Mb, could mean bits or bytes",
        "10MBPS, could mean bits or bytes",
        "10B/s, not between 10kB/s and 1000GB/s",
        "999999999999999GB/s, not between 10kB/s and 1000GB/s"
    })
    void refusesWhatItWouldHaveToGuess(String typed, String problem) {
        assertThatThrownBy(() -> Rate.parse(typed)).hasMessageContaining(problem);
    }
}
