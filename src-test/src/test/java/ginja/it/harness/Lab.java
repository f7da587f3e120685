package ginja.it.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;

/** A scratch directory and all that was started in it. Closing it leaves nothing behind. */
public final class Lab implements Host, AutoCloseable {
    private final Path root;
    private final List<Child> children = new ArrayList<>();
    private final Deque<AutoCloseable> resources = new ArrayDeque<>();

    public Lab() {
        try {
            root = Files.createTempDirectory("ginja-it-").toRealPath();
            // The database's user must be able to reach its directory.
            Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwxr-xr-x"));
            Files.createDirectory(root.resolve("logs"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Path path(String name) {
        return root.resolve(name);
    }

    /** A new empty directory that belongs to the database's user. */
    public Path directory(String name) {
        check(Command.of("mkdir", "-m", "700", path(name)));
        giveToDatabaseUser(path(name));
        return path(name);
    }

    public void giveToDatabaseUser(Path tree) {
        check(Command.of("chown", "-hR", Users.database() + ":", tree));
    }

    public void copy(Path fromDirectory, Path intoDirectory) {
        check(Command.of("cp", "-a", fromDirectory + "/.", intoDirectory));
    }

    /** The seed picks the moments and the faults; the scheduling of real processes still varies. */
    public Random random() {
        String given = System.getenv("GINJA_TEST_SEED");
        long seed = given == null ? new Random().nextLong() : Long.parseLong(given);
        System.out.println("GINJA_TEST_SEED=" + seed);
        return new Random(seed);
    }

    @Override
    public synchronized Child start(Command command) {
        Child child = new Child(command, root, path("logs/" + children.size()));
        children.add(child);
        return child;
    }

    /** Closes the resource with the lab, after the processes have ended. */
    public synchronized <T extends AutoCloseable> T own(T resource) {
        resources.push(resource);
        return resource;
    }

    /** What every process printed, in the order in which they started. */
    public synchronized String report() {
        return children.stream()
                .filter(child -> child.isAlive() || !(child.stdout() + child.stderr()).isEmpty())
                .map(Child::report)
                .collect(Collectors.joining());
    }

    /** For a lab that many tests share, or that a user may interrupt. */
    public void closeAtExit() {
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(
                                () -> {
                                    try {
                                        close();
                                    } catch (Exception e) {
                                        throw new IllegalStateException(e);
                                    }
                                }));
    }

    @Override
    public synchronized void close() throws Exception {
        try {
            Child.kill(children);
            while (!resources.isEmpty()) {
                resources.pop().close();
            }
        } finally {
            Mounts.detachAll(this, root);
            new ProcessBuilder("rm", "-rf", "--one-file-system", root.toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start()
                    .waitFor();
        }
    }
}
