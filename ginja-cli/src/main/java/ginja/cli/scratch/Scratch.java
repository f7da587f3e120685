package ginja.cli.scratch;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Owner;
import ginja.core.disk.RelativePath;
import ginja.fuse.NativeDisk;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A private folder, and the processes that run in it. Closing it, or a signal, removes them all.
 */
public class Scratch implements AutoCloseable {
    private static final String CLIENT = "client";
    private static final int LOG_LINES_SHOWN = 15;
    private static final long STOP_SECONDS = 10;

    /** How a client says that its server is not up, or not yet. Waiting mends no other error. */
    private static final Pattern NOT_READY =
            Pattern.compile(
                    "Is the server running|database system is|closed the connection|ERROR 20(02|13)");

    private final Path folder;
    private final List<Process> servers = new ArrayList<>();
    private final List<Process> clients = new ArrayList<>();
    private List<String> asOwner = List.of();
    private boolean closed;

    public Scratch(Path parent, String prefix) {
        try {
            this.folder = Files.createTempDirectory(parent, prefix).toRealPath();
        } catch (IOException e) {
            throw new GinjaException(
                    "cannot make a folder in " + parent,
                    "check that it exists, and that this user may write there",
                    e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    public Path folder() {
        return folder;
    }

    public Path data() {
        return folder.resolve("data");
    }

    /** No server runs as root, so root gives the folder to the user who is to run it. */
    public void giveTo(Owner owner) {
        if (NativeDisk.effectiveUid() == 0) {
            try (NativeDisk disk = NativeDisk.open(folder)) {
                disk.setOwner(RelativePath.ROOT, owner);
            }
            asOwner =
                    List.of(
                            "setpriv",
                            "--reuid=" + owner.uid(),
                            "--regid=" + owner.gid(),
                            "--clear-groups");
        }
    }

    /** Starts a process with none of the user's own settings, and with its errors in a log. */
    protected synchronized Process start(String name, boolean server, ProcessBuilder builder) {
        if (closed) {
            throw new GinjaException("interrupted", "run it again");
        }
        builder.directory(folder.toFile()).redirectError(log(name).toFile());
        builder.environment()
                .keySet()
                .removeIf(
                        variable ->
                                variable.matches(
                                        "(GINJA_|AWS_|PG|MYSQL_|MARIADB_|NOTIFY_SOCKET).*"));
        try {
            Process process = builder.start();
            (server ? servers : clients).add(process);
            return process;
        } catch (IOException e) {
            throw new GinjaException(
                    "cannot run " + builder.command().get(0), "check that it is installed", e);
        }
    }

    public Process startClient(String name, List<String> command) {
        return start(name, false, asOwner(command));
    }

    /** Runs a program to its end. Returns its output, or empty if it failed. */
    public Optional<String> run(String name, List<String> command, byte[] input)
            throws IOException {
        Path file = Files.write(Files.createTempFile(folder, "input", ""), input);
        Process process = start(name, false, asOwner(command).redirectInput(file.toFile()));
        Files.delete(file);
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        return process.onExit().join().exitValue() == 0
                ? Optional.of(output.strip())
                : Optional.empty();
    }

    /** The output of statements that must succeed. */
    public String query(List<String> client, String sql) throws IOException {
        return run(CLIENT, client, sql.getBytes(StandardCharsets.UTF_8))
                .orElseThrow(() -> failure(CLIENT));
    }

    /** Returns true once the server answers, however long it recovers, or false if it has ended. */
    public boolean startServer(String name, List<String> server, List<String> client)
            throws IOException {
        Process process =
                start(name, true, asOwner(server).redirectOutput(ProcessBuilder.Redirect.DISCARD));
        for (long pause = 50; process.isAlive(); pause = Math.min(1000, pause + 10)) {
            if (run(CLIENT, client, "SELECT 1;".getBytes(StandardCharsets.UTF_8)).isPresent()) {
                return true;
            }
            if (!NOT_READY.matcher(errors(CLIENT)).find()) {
                throw failure(CLIENT);
            }
            LockSupport.parkNanos(Duration.ofMillis(pause).toNanos());
        }
        return false;
    }

    /** The end of what a program last wrote to its standard error. */
    public String errors(String name) {
        try {
            List<String> lines =
                    new String(Files.readAllBytes(log(name)), StandardCharsets.UTF_8)
                            .strip()
                            .lines()
                            .toList();
            return String.join(
                    "\n", lines.subList(Math.max(0, lines.size() - LOG_LINES_SHOWN), lines.size()));
        } catch (IOException e) {
            return e.toString();
        }
    }

    public GinjaException failure(String name) {
        return new GinjaException(
                "%s failed:%n%s".formatted(name, errors(name).indent(4).stripTrailing()),
                "mend that, and try again");
    }

    public synchronized void killServers() {
        kill(servers);
    }

    protected synchronized void killClients() {
        kill(clients);
    }

    /** Frees and removes the data directory. */
    protected void removeData() {
        remove(data());
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            killClients();
            // A server that is killed leaves its shared memory behind.
            for (int i = servers.size() - 1; i >= 0; i--) {
                servers.get(i).destroy();
                servers.get(i)
                        .onExit()
                        .completeOnTimeout(servers.get(i), STOP_SECONDS, TimeUnit.SECONDS)
                        .join();
            }
            killServers();
            removeData();
            remove(folder);
        }
    }

    private ProcessBuilder asOwner(List<String> command) {
        return new ProcessBuilder(Stream.concat(asOwner.stream(), command.stream()).toList());
    }

    private Path log(String name) {
        return folder.resolve(name + ".log");
    }

    private static void kill(List<Process> processes) {
        List<ProcessHandle> children =
                processes.stream().filter(Process::isAlive).flatMap(Process::descendants).toList();
        processes.forEach(process -> process.toHandle().destroyForcibly());
        children.forEach(ProcessHandle::destroyForcibly);
        processes.forEach(process -> process.onExit().join());
        processes.clear();
    }

    private static void remove(Path path) {
        try (NativeDisk parent = NativeDisk.open(path.resolveSibling(""))) {
            DataDirectory.remove(parent, RelativePath.of(path.getFileName().toString()));
        }
    }
}
