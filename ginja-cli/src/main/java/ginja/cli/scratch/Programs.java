package ginja.cli.scratch;

import ginja.core.GinjaException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where the engines' programs are, for the commands that run a server of their own. */
public final class Programs {
    @Option(
            names = "--postgres-bin",
            paramLabel = "DIR",
            description = "The folder with PostgreSQL's programs (default: the installed ones).")
    @Nullable Path postgres;

    @Option(
            names = "--mysql-bin",
            paramLabel = "DIR",
            description = "The folder with mysqld, or with mariadbd (default: the installed one).")
    @Nullable Path mysql;

    /** The programs of the first of these major versions that is installed, by their names. */
    public UnaryOperator<String> postgres(List<String> versions) {
        Stream<Path> packaged =
                versions.stream()
                        .flatMap(
                                version ->
                                        Stream.of(
                                                Path.of("/usr/lib/postgresql", version, "bin"),
                                                Path.of("/usr/pgsql-" + version, "bin")));
        return in(
                find(postgres, packaged, folder -> Files.isExecutable(folder.resolve("postgres")))
                        .orElseThrow(
                                () ->
                                        missing(
                                                "PostgreSQL"
                                                        + (versions.size() == 1
                                                                ? " " + versions.get(0)
                                                                : ""),
                                                postgres,
                                                "--postgres-bin")));
    }

    /** Debian's mysqld is MariaDB. */
    public UnaryOperator<String> mysql(boolean mariadb) {
        return in(
                find(
                                mysql,
                                Stream.of(Path.of("/usr/sbin")),
                                folder ->
                                        Files.isExecutable(folder.resolve("mariadbd"))
                                                ? mariadb
                                                : !mariadb
                                                        && Files.isExecutable(
                                                                folder.resolve("mysqld")))
                        .orElseThrow(
                                () ->
                                        missing(
                                                mariadb ? "MariaDB" : "MySQL",
                                                mysql,
                                                "--mysql-bin")));
    }

    private static Optional<Path> find(
            @Nullable Path given, Stream<Path> usual, Predicate<Path> wanted) {
        Stream<Path> onPath =
                Stream.of(System.getenv().getOrDefault("PATH", "").split(":", -1)).map(Path::of);
        return (given != null ? Stream.of(given) : Stream.concat(usual, onPath))
                .filter(wanted)
                .findFirst()
                .map(Path::toAbsolutePath);
    }

    /** Packages put a server in sbin, and its tools in bin. */
    private static UnaryOperator<String> in(Path folder) {
        return name ->
                (Files.exists(folder.resolve(name)) ? folder : folder.resolveSibling("bin"))
                        .resolve(name)
                        .toString();
    }

    private static GinjaException missing(String engine, @Nullable Path given, String option) {
        return new GinjaException(
                "there is no %s server %s"
                        .formatted(engine, given == null ? "on this machine" : "in " + given),
                "install it, or give its folder as " + option);
    }
}
