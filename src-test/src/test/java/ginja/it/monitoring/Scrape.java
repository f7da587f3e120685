package ginja.it.monitoring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.Wait;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** One answer of a mount's {@code /metrics}. */
public record Scrape(String text) {
    public static Scrape of(int port) throws IOException {
        try (InputStream body = connect(port, "/metrics").getInputStream()) {
            return new Scrape(new String(body.readAllBytes(), UTF_8));
        }
    }

    public static Scrape await(int port, String what, Predicate<Scrape> condition) {
        AtomicReference<Scrape> last = new AtomicReference<>();
        Wait.until(
                what,
                () -> {
                    try {
                        last.set(of(port));
                    } catch (ConnectException notListeningYet) {
                        return false;
                    }
                    return condition.test(last.get());
                });
        return last.get();
    }

    static URLConnection connect(int port, String path) throws IOException {
        return URI.create("http://127.0.0.1:" + port + path).toURL().openConnection(Proxy.NO_PROXY);
    }

    public boolean isIn(String state) {
        return value("ginja_state", "state=\"" + state + "\"") == 1;
    }

    public boolean has(String name) {
        return samples(name).findAny().isPresent();
    }

    /** The sum of a metric's samples that have all the labels, of which there must be one. */
    public double value(String name, String... labels) {
        List<String> samples =
                samples(name).filter(line -> Stream.of(labels).allMatch(line::contains)).toList();
        assertThat(samples).as("%s%s in%n%s", name, List.of(labels), text).isNotEmpty();
        return samples.stream()
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    /** The metrics' names, a histogram's without the endings of its parts. */
    public List<String> families() {
        return text.lines()
                .filter(line -> line.startsWith("# TYPE "))
                .map(line -> line.split(" ")[2])
                .toList();
    }

    private Stream<String> samples(String name) {
        return text.lines()
                .filter(line -> line.startsWith(name + " ") || line.startsWith(name + "{"));
    }
}
