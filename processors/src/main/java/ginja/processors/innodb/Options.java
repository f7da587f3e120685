package ginja.processors.innodb;

import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import ginja.core.disk.Disk;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A server's settings, from its command line, its option files and {@code SET PERSIST}. */
final class Options {

    private static final int MAX_INCLUDE_DEPTH = 10;
    private static final Pattern SERVER_GROUP =
            Pattern.compile(
                    "\\[\\s*(mysqld|server|mariadbd?|client-server|galera)(-[\\d.]+)?\\s*].*");
    private static final Pattern INCLUDE = Pattern.compile("!include(dir)?\\s+(.+)");
    private static final Pattern SETTING =
            Pattern.compile("([\\w.-]+)\\s*(?:=\\s*(?:\"([^\"]*)\"|'([^']*)'|([^#]*)))?.*");

    private final Map<String, String> values = new HashMap<>();

    /** What the server read when it started, if its option files have not changed since. */
    static Options ofServer(List<String> arguments, OptionFiles files, List<Path> defaultFiles) {
        Options flags = new Options();
        arguments.stream()
                .filter(word -> word.startsWith("--"))
                .forEach(word -> flags.set(word.substring(2)));
        Options options = new Options();
        if (flags.get("defaults_file").isPresent()) {
            options.include(files, flags.get("defaults_file").orElseThrow(), 0);
        } else if (flags.get("no_defaults").isEmpty()) {
            defaultFiles.forEach(file -> options.include(files, file.toString(), 0));
            flags.get("defaults_extra_file").ifPresent(file -> options.include(files, file, 0));
        }
        return options.under(flags);
    }

    /** A file that is half written, or damaged, sets nothing. */
    static Options persisted(Disk disk) {
        Options options = new Options();
        try {
            disk.read(Layout.PERSISTED, 0, OptionFiles.MAX_BYTES)
                    .ifPresent(
                            bytes ->
                                    options.addJson(
                                            JsonParser.parseString(
                                                    new String(bytes, StandardCharsets.UTF_8))));
        } catch (JsonParseException e) {
            return new Options();
        }
        return options;
    }

    Options under(Options stronger) {
        Options both = new Options();
        both.values.putAll(values);
        both.values.putAll(stronger.values);
        return both;
    }

    Optional<String> get(String name) {
        return Optional.ofNullable(values.get(name));
    }

    /** MariaDB's 3 syncs more often than 1 does. */
    boolean skipsRedoSyncs() {
        return get("innodb_flush_log_at_trx_commit")
                .filter(value -> value.matches("0*[02]"))
                .isPresent();
    }

    /** MariaDB's default is 0, but what it is set to may be in a file that Ginja has not read. */
    boolean skipsBinlogSyncs() {
        return get("sync_binlog").filter(value -> !value.matches("0*1")).isPresent();
    }

    private void addJson(JsonElement section) {
        if (!section.isJsonObject()) {
            return;
        }
        section.getAsJsonObject()
                .asMap()
                .forEach(
                        (name, inner) -> {
                            JsonElement value =
                                    inner.isJsonObject()
                                            ? inner.getAsJsonObject().get("Value")
                                            : null;
                            if (value != null && value.isJsonPrimitive()) {
                                values.put(name, value.getAsString());
                            } else {
                                addJson(inner);
                            }
                        });
    }

    private void include(OptionFiles files, String file, int depth) {
        boolean forServer = false;
        for (String line : files.lines(file)) {
            Matcher include = INCLUDE.matcher(line);
            if (line.startsWith("[")) {
                forServer = SERVER_GROUP.matcher(line.toLowerCase(Locale.ROOT)).matches();
            } else if (include.matches() && depth < MAX_INCLUDE_DEPTH) {
                (include.group(1) == null ? List.of(include.group(2)) : files.in(include.group(2)))
                        .forEach(included -> include(files, included, depth + 1));
            } else if (forServer) {
                set(line);
            }
        }
    }

    private void set(String text) {
        Matcher setting = SETTING.matcher(text);
        if (setting.matches()) {
            String name =
                    setting.group(1)
                            .toLowerCase(Locale.ROOT)
                            .replace('-', '_')
                            .replaceFirst("^loose_", "");
            values.put(
                    name,
                    Stream.of(2, 3, 4)
                            .map(setting::group)
                            .filter(Objects::nonNull)
                            .findFirst()
                            .orElse("")
                            .strip());
        }
    }
}
