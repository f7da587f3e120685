package ginja.cli.demo;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What the demo needs of a database: its command lines. It listens only on a local socket. */
interface DemoEngine {
    String title();

    /** Who runs it when the demo runs as root, which no server accepts. */
    String user();

    List<String> initialize();

    List<String> server();

    /** Runs the statements on its input, prints bare values at once, and ends at an error. */
    List<String> client();

    /** The first of the folders, and then of those on the PATH, that has what is wanted. */
    static Optional<Path> find(Stream<Path> folders, Predicate<Path> wanted) {
        return Stream.concat(
                        folders,
                        Stream.of(System.getenv().getOrDefault("PATH", "").split(":", -1))
                                .map(Path::of))
                .filter(wanted)
                .findFirst()
                .map(Path::toAbsolutePath);
    }
}
