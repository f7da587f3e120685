package ginja.processors.innodb;

import ginja.core.disk.Disk;
import ginja.core.platform.Mutex;
import ginja.core.platform.Platform;
import ginja.core.platform.Task;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Keeps an eye on the server's process. Its own mutex is held while it reads {@code /proc}. */
final class ServerWatch {
    /** A large server has thousands of open files, and the machine as many processes. */
    private static final int TICKS_BETWEEN_SURVEYS = 3;

    private static final Duration START_DELAY_LIMIT = Duration.ofSeconds(3);

    /**
     * What the last server was seen to do. It outlasts the server, as do its files.
     *
     * @param hidden whether one is at work that cannot be seen
     */
    record Sighting(Options options, List<Path> outside, boolean hidden) {}

    private final Path directory;
    private final Disk disk;
    private final Platform platform;
    private final Mutex mutex;
    private Optional<ServerProcess> server = Optional.empty();
    private int ticks;
    private volatile Sighting sighting = new Sighting(new Options(), List.of(), false);

    ServerWatch(Path directory, Disk disk, Platform platform) {
        this.directory = directory;
        this.disk = disk;
        this.platform = platform;
        this.mutex = platform.newMutex();
    }

    Sighting sighting() {
        return sighting;
    }

    /**
     * Holds a starting server up until it has been looked at, so that it commits nothing unseen.
     * The wait has a limit, as a link could lead an option file's reader into the waiting mount.
     */
    void serverStarting() {
        Task.start(platform, "server survey", () -> mutex.get(this::find)).await(START_DELAY_LIMIT);
    }

    /** Binary logs and tablespaces are opened later. */
    void tick() {
        mutex.run(
                () -> {
                    if (++ticks % TICKS_BETWEEN_SURVEYS == 0) {
                        server.filter(ServerProcess::isAlive)
                                .ifPresent(alive -> sighting = survey(alive));
                    }
                });
    }

    private boolean find() {
        server = ServerProcess.find(directory, disk);
        sighting =
                server.map(ServerWatch::survey)
                        .orElse(new Sighting(new Options(), List.of(), true));
        return server.isPresent();
    }

    private static Sighting survey(ServerProcess alive) {
        return new Sighting(alive.options(), alive.filesOutside(), false);
    }
}
