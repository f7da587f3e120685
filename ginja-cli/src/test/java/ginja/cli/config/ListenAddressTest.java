package ginja.cli.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ListenAddressTest {
    @ParameterizedTest
    @CsvSource({
        "9650, 127.0.0.1:9650",
        "' 9650 ', 127.0.0.1:9650",
        "0.0.0.0:9650, 0.0.0.0:9650",
        "db-1.example: 80, db-1.example:80",
        "[::1]:65535, [::1]:65535"
    })
    void aPortAloneIsLoopback(String typed, String address) {
        assertThat(ListenAddress.parse(typed)).hasToString(address);
    }

    @ParameterizedTest
    @CsvSource({
        ":9650, names no host",
        "0, not a port from 1 to 65535",
        "localhost:65536, not a port from 1 to 65535",
        "localhost, not PORT or HOST:PORT",
        "::1:9650, not PORT or HOST:PORT",
        "http://localhost:9650/metrics, not PORT or HOST:PORT",
        "true, not PORT or HOST:PORT"
    })
    void refusesWhatItWouldHaveToGuess(String typed, String problem) {
        assertThatThrownBy(() -> ListenAddress.parse(typed)).hasMessageContaining(problem);
    }
}
