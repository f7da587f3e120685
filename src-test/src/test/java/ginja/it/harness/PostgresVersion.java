package ginja.it.harness;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** An installed major version of PostgreSQL. */
public record PostgresVersion(int major, Path bin) {
    public static List<PostgresVersion> all() {
        return Stream.of(variable("GINJA_TEST_PG_VERSIONS").strip().split("\\s+"))
                .map(Integer::parseInt)
                .map(n -> new PostgresVersion(n, Path.of(variable("GINJA_TEST_PG_" + n))))
                .toList();
    }

    /** For tests of what does not depend on the version. */
    public static PostgresVersion any() {
        return all().get(0);
    }

    public Command tool(String name, Object... arguments) {
        return Command.of(bin.resolve(name)).with(arguments).asDatabaseUser();
    }

    static String variable(String name) {
        String value = System.getenv(name);
        if (value == null || value.isBlank()) {
            throw new IllegalStateException(name + " is not set: run the suite with ./dev test");
        }
        return value;
    }

    @Override
    public String toString() {
        return "PostgreSQL " + major;
    }
}
