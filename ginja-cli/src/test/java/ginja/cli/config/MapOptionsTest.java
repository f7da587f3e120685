package ginja.cli.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ginja.core.UsageException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MapOptionsTest {
    @ParameterizedTest
    @CsvSource({
        "/a=/b, /a, /b",
        "' /a/ = /b// ', /a, /b",
        "/a/./x/..=/b, /a, /b",
        "/a=1=/b=2, /a=1, /b=2",
        "/a b=/c d, /a b, /c d"
    })
    void aMappingIsReadAsItIsTyped(String typed, String old, String place) {
        assertThat(mappings(typed, typed)).containsExactly(Map.entry(Path.of(old), Path.of(place)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "/a", "/a=", "=/b", "a=/b", "/a:/b", "/a=/b=/c", "/a=~/b"})
    void anythingElseIsRefused(String typed) {
        assertThatThrownBy(() -> mappings(typed))
                .isInstanceOf(UsageException.class)
                .hasMessageStartingWith("--map " + typed);
    }

    @Test
    void aPathHasOnePlace() {
        assertThatThrownBy(() -> mappings("/a=/b", "/a/=/c"))
                .hasMessage("--map gives /a two places");
    }

    private static Map<Path, Path> mappings(String... typed) {
        MapOptions options = new MapOptions();
        options.map = List.of(typed);
        return options.mappings();
    }
}
