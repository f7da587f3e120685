package ginja.cli.config;

import ginja.core.UsageException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;

/** Fills in the options that no flag gave: from the environment, and then from the config file. */
public final class Configuration {
    private static final String PREFIX = "GINJA_";
    private static final String FOR_THE_LAUNCHER = "GINJA_JAVA_OPTS";
    private static final String CONFIG = "config";
    private static final String PASSPHRASE = "passphrase";
    private static final String NEW_PASSPHRASE = "new-passphrase";

    /** A variable this close to an option's is a typing mistake, and not someone else's. */
    private static final int NEAR_MISS_EDITS = 2;

    /** Once a source has chosen within one of these, the weaker sources are not heard on it. */
    private static final List<Set<String>> CHOICES =
            List.of(
                    Set.of("boot", "reboot", "recover", "auto"),
                    Set.of("resume", "discard-unshipped"),
                    Set.of(NEW_PASSPHRASE, "new-passphrase-file", "new-passphrase-command"),
                    Set.of("to", "to-mark", "to-lsn", "before-xid"),
                    Set.of(PASSPHRASE, "passphrase-file", "passphrase-command", "no-encryption"));

    /** {@code value} is a text, or the items of a list. */
    private record Setting(Object value, String origin, Path base) {}

    private final Map<String, OptionSpec> options = new HashMap<>();
    private final Supplier<CommandLine> allCommands;
    private final Set<String> known = new TreeSet<>();
    private final Set<String> settled = new HashSet<>();

    private Configuration(CommandLine.ParseResult parsed, Supplier<CommandLine> allCommands) {
        this.allCommands = allCommands;
        parsed.subcommand().commandSpec().options().stream()
                .filter(Configuration::isSetting)
                .forEach(option -> options.put(key(option), option));
    }

    /** The keys of every command. They are slow to gather, and seldom needed. */
    private Set<String> known() {
        if (known.isEmpty()) {
            for (CommandLine command : allCommands.get().getSubcommands().values()) {
                command.getCommandSpec().options().stream()
                        .filter(Configuration::isSetting)
                        .forEach(option -> known.add(key(option)));
            }
        }
        return known;
    }

    public static void apply(
            CommandLine.ParseResult parsed,
            Map<String, String> environment,
            Supplier<CommandLine> allCommands) {
        Configuration configuration = new Configuration(parsed, allCommands);
        configuration.settle(
                Stream.of(parsed, parsed.subcommand())
                        .flatMap(result -> result.matchedOptions().stream())
                        .map(Configuration::key)
                        .toList());
        configuration.take(configuration.fromEnvironment(environment));
        Path file = Objects.requireNonNull(configuration.options.get(CONFIG)).getValue();
        if (file != null) {
            configuration.take(configuration.fromFile(file));
        }
    }

    public static String nearest(String typed, Collection<String> candidates) {
        return Collections.min(
                candidates, Comparator.comparingInt(candidate -> edits(typed, candidate)));
    }

    private Map<String, Setting> fromEnvironment(Map<String, String> environment) {
        Set<String> ours = new TreeSet<>(options.keySet());
        ours.addAll(Set.of(PASSPHRASE, NEW_PASSPHRASE));
        Map<String, Setting> settings = new TreeMap<>();
        environment.forEach(
                (variable, text) -> {
                    if (!variable.startsWith(PREFIX)
                            || text.isEmpty()
                            || variable.equals(FOR_THE_LAUNCHER)) {
                        return;
                    }
                    String key = normalized(variable.substring(PREFIX.length()));
                    if (ours.contains(key)) {
                        settings.put(key, new Setting(text, variable, Path.of("")));
                        return;
                    }
                    // A slip in another command's variable is left for that command to refuse.
                    String nearest = nearest(key, ours);
                    if (edits(key, nearest) <= Math.min(NEAR_MISS_EDITS, nearest.length() / 3)
                            && !known().contains(key)) {
                        throw new UsageException(
                                "unknown variable " + variable,
                                "did you mean %s%s?"
                                        .formatted(
                                                PREFIX,
                                                nearest.toUpperCase(Locale.ROOT)
                                                        .replace('-', '_')));
                    }
                });
        return settings;
    }

    private Map<String, Setting> fromFile(Path file) {
        TomlParseResult toml =
                Toml.parse(TextFile.read(file, "the config file").replaceAll("\r\n?", "\n"));
        if (toml.hasErrors()) {
            TomlParseError error = toml.errors().get(0);
            throw new UsageException(
                    "%s, line %d: %s".formatted(file, error.position().line(), error.getMessage()),
                    "write each option as key = value, with text and durations in double quotes");
        }
        Map<String, Setting> settings = new TreeMap<>();
        for (Map.Entry<String, Object> entry : toml.entrySet()) {
            String key = normalized(entry.getKey());
            List<String> path = List.of(entry.getKey());
            String origin =
                    "%s, line %d"
                            .formatted(
                                    file,
                                    Objects.requireNonNull(toml.inputPositionOf(path)).line());
            if (toml.isTable(path)) {
                throw new UsageException(
                        "%s: %s is a section".formatted(origin, entry.getKey()),
                        "write each option as key = value, with no section above it");
            }
            if (!(options.containsKey(key) || known().contains(key)) || key.equals(CONFIG)) {
                throw new UsageException(
                        "%s: unknown key %s".formatted(origin, entry.getKey()),
                        "did you mean %s?"
                                .formatted(
                                        nearest(
                                                key,
                                                known().stream()
                                                        .filter(k -> !k.equals(CONFIG))
                                                        .toList())));
            }
            Setting setting =
                    new Setting(
                            entry.getValue() instanceof TomlArray list
                                    ? list.toList()
                                    : entry.getValue().toString(),
                            origin,
                            file.toAbsolutePath().resolveSibling(""));
            if (settings.put(key, setting) != null) {
                throw new UsageException(
                        "%s: %s is set twice".formatted(origin, key), "remove one of them");
            }
        }
        return settings;
    }

    private void take(Map<String, Setting> settings) {
        List<String> chosen = new ArrayList<>();
        settings.forEach(
                (key, setting) -> {
                    OptionSpec option = options.get(key);
                    if (settled.contains(key)) {
                        return;
                    }
                    Object value = option == null ? setting.value() : value(key, option, setting);
                    if (option != null) {
                        option.setValue(value);
                    }
                    // Switching one thing off chooses no other.
                    if (value.equals(false)) {
                        settled.add(key);
                    } else {
                        chosen.add(key);
                    }
                });
        settle(chosen);
    }

    /** An option that may be repeated takes a list, or a text with one value on each line. */
    private static Object value(String key, OptionSpec option, Setting setting) {
        if (option.isMultiValue()) {
            Stream<String> items =
                    setting.value() instanceof List<?> list
                            ? list.stream().map(Object::toString)
                            : setting.value().toString().lines().filter(line -> !line.isBlank());
            return items.map(item -> value(key, option.auxiliaryTypes()[0], item, setting))
                    .toList();
        }
        if (setting.value() instanceof List) {
            throw new UsageException(
                    "%s: %s takes one value, not a list".formatted(setting.origin(), key),
                    "remove the brackets");
        }
        return value(key, option.type(), setting.value().toString(), setting);
    }

    private static Object value(String key, Class<?> type, String text, Setting setting) {
        try {
            Object value = Values.parse(type, text);
            return value instanceof Path path ? setting.base().resolve(path) : value;
        } catch (CommandLine.TypeConversionException e) {
            throw new UsageException(
                    "%s: %s".formatted(setting.origin(), e.getMessage()),
                    "correct the value of " + key);
        }
    }

    private void settle(List<String> keys) {
        settled.addAll(keys);
        CHOICES.stream()
                .filter(choice -> !Collections.disjoint(choice, keys))
                .forEach(settled::addAll);
    }

    private static boolean isSetting(OptionSpec option) {
        return !option.usageHelp() && !option.versionHelp();
    }

    private static String key(OptionSpec option) {
        return option.longestName().substring(2);
    }

    private static String normalized(String key) {
        return key.strip().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static int edits(String one, String other) {
        return LevenshteinDistance.getDefaultInstance().apply(one, other);
    }
}
