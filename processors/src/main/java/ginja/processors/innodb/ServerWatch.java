package ginja.processors.innodb;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Looks for the server once a second, from one thread, and holds no lock while it does. */
final class ServerWatch {
    /** A large server has thousands of open files, and the machine as many processes. */
    private static final int TICKS_BETWEEN_SURVEYS = 3;

    /**
     * What the last server was seen to do. It outlasts the server, as do its files.
     *
     * @param hidden whether one is at work that cannot be seen
     */
    record Sighting(Options options, List<Path> outside, boolean hidden) {
        static final Sighting NONE = new Sighting(new Options(), List.of(), false);
    }

    private final Path directory;
    private Optional<ServerProcess> server = Optional.empty();
    private Sighting sighting = Sighting.NONE;
    private int ticksUntilSurvey;
    private int searchesInVain;
    private volatile boolean active;

    ServerWatch(Path directory) {
        this.directory = directory;
    }

    /** Something has happened that only a server does. May be called from any thread. */
    void noteActivity() {
        active = true;
    }

    Sighting tick() {
        if (server.filter(ServerProcess::isAlive).isEmpty()
                && (server.isPresent() || searchesInVain == 0)) {
            server = Optional.empty();
            ticksUntilSurvey = 0;
        }
        if (ticksUntilSurvey-- > 0) {
            return sighting;
        }
        ticksUntilSurvey = TICKS_BETWEEN_SURVEYS - 1;
        boolean wasActive = active;
        active = false;
        if (server.isEmpty()) {
            server = wasActive ? ServerProcess.find(directory) : Optional.empty();
            // The first may have been for one that had just ended.
            searchesInVain = wasActive && server.isEmpty() ? searchesInVain + 1 : 0;
        }
        if (server.isPresent()) {
            sighting = new Sighting(server.get().options(), server.get().filesOutside(), false);
        } else if (searchesInVain > 1) {
            sighting = new Sighting(new Options(), List.of(), true);
        }
        return sighting;
    }
}
