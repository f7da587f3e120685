package ginja.cli.cost;

import ginja.cli.config.Configuration;
import ginja.cli.config.Quantities;
import ginja.cli.config.TextFile;
import ginja.core.UsageException;
import ginja.cost.Prices;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlTable;
import picocli.CommandLine.TypeConversionException;

/** Reads price lists: Ginja's own, and a user's file that changes them or adds to them. */
final class PriceFile {
    private static final String UNCONFIRMED = "unconfirmed";
    private static final List<String> REQUIRED =
            List.of("gb-month", "million-puts", "million-gets", "egress-gb");
    private static final Map<String, Function<String, Object>> READERS = readers();

    /** The entries of each provider. */
    private final Map<String, Map<String, Object>> lists = new LinkedHashMap<>();

    private PriceFile() {}

    /** By name, in the order of the files. */
    static Map<String, Prices> read(@Nullable Path overrides) {
        PriceFile file = new PriceFile();
        file.add(builtIn(), "the built-in prices");
        if (overrides != null) {
            file.add(TextFile.read(overrides, "the price file"), overrides.toString());
        }
        Map<String, Prices> all = new LinkedHashMap<>();
        file.lists.forEach((name, entries) -> all.put(name, prices(name, entries)));
        return all;
    }

    static String builtIn() {
        try (InputStream in = Prices.class.getResourceAsStream("prices.toml")) {
            return new String(Objects.requireNonNull(in).readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static String normalized(String name) {
        return name.strip().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static Map<String, Function<String, Object>> readers() {
        Map<String, Function<String, Object>> readers = new LinkedHashMap<>();
        Stream.concat(REQUIRED.stream(), Stream.of("million-lists"))
                .forEach(key -> readers.put(key, text -> Quantities.dollars(text).usd()));
        Stream.of("free-gb", "free-puts", "free-gets", "free-egress-gb", "free-egress-times-stored")
                .forEach(key -> readers.put(key, text -> Quantities.amount(text).value()));
        Stream.of("title", "date").forEach(key -> readers.put(key, PriceFile::words));
        readers.put("note", String::strip);
        readers.put("minimum-size", text -> Quantities.size(text).bytes());
        readers.put("minimum-duration", Quantities::duration);
        readers.put("deleted-kept", Quantities::duration);
        readers.put("rounds-up", Quantities::truth);
        readers.put(UNCONFIRMED, PriceFile::normalized);
        return readers;
    }

    private static String words(String text) {
        if (text.isBlank()) {
            throw new TypeConversionException("the text is empty");
        }
        return text.strip();
    }

    private void add(String text, String source) {
        TomlParseResult toml = Toml.parse(text.replaceAll("\r\n?", "\n"));
        if (toml.hasErrors()) {
            TomlParseError error = toml.errors().get(0);
            throw new UsageException(
                    "%s, line %d: %s"
                            .formatted(source, error.position().line(), error.getMessage()),
                    "write key = value, with a point in numbers and double quotes around text");
        }
        if (toml.isEmpty()) {
            throw new UsageException(source + " holds no prices", "see ginja cost --show-prices");
        }
        Set<String> seen = new HashSet<>();
        for (Map.Entry<String, Object> section : toml.entrySet()) {
            String origin = origin(source, toml, section.getKey());
            String name = normalized(section.getKey());
            if (!(section.getValue() instanceof TomlTable table)) {
                throw new UsageException(
                        "%s: %s belongs to no provider".formatted(origin, section.getKey()),
                        "put a line such as [s3] above it");
            }
            if (!seen.add(name)) {
                throw new UsageException(
                        "%s: [%s] comes twice".formatted(origin, name), "join the two");
            }
            merge(name, entries(source, table), origin);
        }
    }

    private static Map<String, Object> entries(String source, TomlTable table) {
        Map<String, Object> entries = new HashMap<>();
        for (Map.Entry<String, Object> entry : table.entrySet()) {
            String origin = origin(source, table, entry.getKey());
            String key = normalized(entry.getKey());
            if (entries.put(key, value(key, entry.getValue(), origin)) != null) {
                throw new UsageException(
                        "%s: %s is set twice".formatted(origin, key), "remove one of them");
            }
        }
        return entries;
    }

    private static Object value(String key, Object given, String origin) {
        Function<String, Object> reader = READERS.get(key);
        if (reader == null) {
            throw new UsageException(
                    "%s: unknown key %s".formatted(origin, key),
                    "did you mean %s?".formatted(Configuration.nearest(key, READERS.keySet())));
        }
        boolean list = key.equals(UNCONFIRMED);
        if (given instanceof TomlTable || given instanceof TomlArray != list) {
            throw new UsageException(
                    "%s: %s takes %s".formatted(origin, key, list ? "a list of keys" : "one value"),
                    "see ginja cost --show-prices");
        }
        try {
            return given instanceof TomlArray items
                    ? items.toList().stream().map(Object::toString).map(reader).toList()
                    : reader.apply(given.toString());
        } catch (TypeConversionException e) {
            throw new UsageException(
                    "%s: %s".formatted(origin, e.getMessage()), "correct the value of " + key);
        }
    }

    private void merge(String name, Map<String, Object> given, String origin) {
        Map<String, Object> entries = lists.get(name);
        if (entries == null) {
            List<String> missing = new ArrayList<>(REQUIRED);
            missing.removeAll(given.keySet());
            if (!missing.isEmpty()) {
                throw new UsageException(
                        "%s: the new provider %s lacks %s"
                                .formatted(origin, name, String.join(", ", missing)),
                        "add them, or name one of " + String.join(", ", lists.keySet()));
            }
            lists.put(name, given);
            return;
        }
        // Whoever gives a price has confirmed it, and the old date no longer covers the list.
        entries.put(
                UNCONFIRMED,
                unconfirmed(entries).stream().filter(key -> !given.containsKey(key)).toList());
        entries.put("date", entries.get("date") + " and your file");
        entries.putAll(given);
    }

    private static Prices prices(String name, Map<String, Object> entries) {
        Function<String, Double> number = key -> (Double) entries.getOrDefault(key, 0.0);
        Function<String, Duration> time =
                key -> (Duration) entries.getOrDefault(key, Duration.ZERO);
        return new Prices(
                name,
                (String) entries.getOrDefault("title", name),
                (String) entries.getOrDefault("date", "your file"),
                new Prices.Rates(
                        number.apply("gb-month"),
                        number.apply("million-puts"),
                        number.apply(
                                entries.containsKey("million-lists")
                                        ? "million-lists"
                                        : "million-puts"),
                        number.apply("million-gets"),
                        number.apply("egress-gb")),
                new Prices.Rules(
                        number.apply("minimum-size"),
                        time.apply("minimum-duration"),
                        time.apply("deleted-kept"),
                        (Boolean) entries.getOrDefault("rounds-up", false)),
                new Prices.Free(
                        number.apply("free-gb"),
                        number.apply("free-puts"),
                        number.apply("free-gets"),
                        number.apply("free-egress-gb"),
                        number.apply("free-egress-times-stored")),
                unconfirmed(entries),
                (String) entries.getOrDefault("note", ""));
    }

    private static List<String> unconfirmed(Map<String, Object> entries) {
        return ((List<?>) entries.getOrDefault(UNCONFIRMED, List.of()))
                .stream().map(Object::toString).toList();
    }

    private static String origin(String source, TomlTable table, String key) {
        return "%s, line %d"
                .formatted(
                        source, Objects.requireNonNull(table.inputPositionOf(List.of(key))).line());
    }
}
