package ginja.core.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class LatenciesTest {
    @Test
    void aBoundBelongsToTheBucketBelowIt() {
        Latencies latencies =
                Latencies.NONE
                        .with(Duration.ZERO)
                        .with(Duration.ofMillis(5))
                        .with(Duration.ofMillis(6))
                        .with(Duration.ofHours(1));
        assertThat(latencies.counts())
                .containsExactly(2L, 1L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 1L);
        assertThat(latencies.total()).isEqualTo(Duration.parse("PT1H0.011S"));
    }
}
