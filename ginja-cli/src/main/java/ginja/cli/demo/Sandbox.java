package ginja.cli.demo;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.RelativePath;
import ginja.fuse.MountTable;
import ginja.fuse.NativeDisk;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** The demo's scratch folder, and the processes and the mount in it. Closing removes them all. */
final class Sandbox implements AutoCloseable {
    private final Path folder;
    private final String passphrase = UUID.randomUUID().toString();
    private final List<Process> servers = new ArrayList<>();
    private final List<Process> clients = new ArrayList<>();
    private boolean closed;

    Sandbox() throws IOException {
        this.folder = Files.createTempDirectory("ginja-demo").toRealPath();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    }

    Path folder() {
        return folder;
    }

    Path data() {
        return folder.resolve("data");
    }

    Path store() {
        return folder.resolve("store");
    }

    /** Starts a process with none of the user's own settings, and with its errors in a log. */
    synchronized Process start(String name, boolean server, List<String> command) {
        if (closed) {
            throw new GinjaException("the demo was interrupted", "run it again");
        }
        ProcessBuilder builder =
                new ProcessBuilder(command)
                        .directory(folder.toFile())
                        .redirectError(log(name).toFile());
        builder.environment()
                .keySet()
                .removeIf(variable -> variable.matches("GINJA_.*|PG.*|MYSQL_.*"));
        builder.environment().put("GINJA_PASSPHRASE", passphrase);
        try {
            Process process = builder.start();
            (server ? servers : clients).add(process);
            return process;
        } catch (IOException e) {
            throw new GinjaException(
                    "cannot run " + command.get(0), "check that it is installed", e);
        }
    }

    /** Runs a real {@code ginja mount}, and returns once it is ready. */
    void mount(String... options) throws IOException {
        List<String> command = ginja("mount", "--store=" + store().toUri());
        command.addAll(List.of(options));
        String line = start("ginja", true, command).inputReader().readLine();
        if (line == null || !line.startsWith("ready")) {
            throw failure("ginja");
        }
    }

    void flush() {
        if (start("flush", false, ginja("flush")).onExit().join().exitValue() != 0) {
            throw failure("flush");
        }
    }

    private List<String> ginja(String... arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "ginja.cli.Main"));
        command.addAll(List.of(arguments));
        command.add(data().toString());
        return command;
    }

    GinjaException failure(String name) {
        try {
            return new GinjaException(
                    "%s failed:%n%s"
                            .formatted(
                                    name,
                                    Files.readString(log(name)).strip().indent(4).stripTrailing()),
                    "mend that, and run the demo again");
        } catch (IOException e) {
            return new GinjaException(name + " failed", "run the demo again", e);
        }
    }

    synchronized void killServers() {
        kill(servers);
    }

    synchronized void loseData() {
        kill(clients);
        // Killed backends let go of the mount a moment after their parent is reaped.
        for (int tries = 0; tries < 100 && !MountTable.users(data()).isEmpty(); tries++) {
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
        MountTable.at(data()).filter(MountTable.Entry::isGinja).ifPresent(MountTable::clear);
        remove(data());
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            killServers();
            loseData();
            remove(folder);
        }
    }

    private Path log(String name) {
        return folder.resolve(name + ".log");
    }

    private static void kill(List<Process> processes) {
        List<ProcessHandle> children = processes.stream().flatMap(Process::descendants).toList();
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
