package ginja.cli.demo;

import ginja.core.GinjaException;
import ginja.fuse.NativeDisk;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.attribute.UserPrincipalNotFoundException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** The demo's server, and the one client that commits to it. */
final class DemoDatabase {
    private static final Duration START_LIMIT = Duration.ofMinutes(2);
    private static final String CLIENT = "client";

    /** Debian calls it nogroup, and others nobody. */
    private static final int OVERFLOW_GROUP = 65_534;

    private final Sandbox sandbox;
    private final DemoEngine engine;
    private final boolean root = NativeDisk.effectiveUid() == 0;

    DemoDatabase(Sandbox sandbox, DemoEngine engine) {
        this.sandbox = sandbox;
        this.engine = engine;
    }

    void initialize() throws IOException {
        if (root) {
            try {
                Files.setOwner(
                        sandbox.folder(),
                        sandbox.folder()
                                .getFileSystem()
                                .getUserPrincipalLookupService()
                                .lookupPrincipalByName(engine.user()));
            } catch (UserPrincipalNotFoundException e) {
                throw new GinjaException(
                        "this machine has no user " + engine.user(),
                        "run the demo as a user other than root",
                        e);
            }
        }
        if (finish(launch("setup", false, engine.initialize())).isEmpty()) {
            throw sandbox.failure("setup");
        }
    }

    void start() throws IOException {
        Process server = launch(engine.title(), true, engine.server());
        long started = System.nanoTime();
        while (query("SELECT 1").isEmpty()) {
            if (!server.isAlive() || System.nanoTime() - started > START_LIMIT.toNanos()) {
                throw sandbox.failure(engine.title());
            }
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
    }

    /**
     * Commits until the disaster, which strikes while a commit is under way. Returns how many were
     * acknowledged.
     */
    long commitRows(Duration duration, Runnable disaster) throws IOException {
        if (query("CREATE SCHEMA demo; CREATE TABLE demo.numbers (id bigint PRIMARY KEY)")
                .isEmpty()) {
            throw sandbox.failure(CLIENT);
        }
        sandbox.flush();
        Process client = launch(CLIENT, false, engine.client());
        BufferedReader answers = client.inputReader();
        PrintWriter statements = new PrintWriter(client.outputWriter(), true);
        long started = System.nanoTime();
        for (long acknowledged = 0; ; acknowledged++) {
            statements.printf(
                    "INSERT INTO demo.numbers VALUES (%d); SELECT 'committed';%n",
                    acknowledged + 1);
            boolean last = System.nanoTime() - started >= duration.toNanos();
            if (last) {
                disaster.run();
            }
            boolean committed = "committed".equals(answers.readLine());
            if (last) {
                return acknowledged + (committed ? 1 : 0);
            } else if (!committed) {
                throw sandbox.failure(CLIENT);
            }
        }
    }

    long countRowsUpTo(long id) throws IOException {
        return Long.parseLong(
                query("SELECT count(*) FROM demo.numbers WHERE id <= " + id)
                        .orElseThrow(() -> sandbox.failure(CLIENT)));
    }

    private Optional<String> query(String sql) throws IOException {
        Process client = launch(CLIENT, false, engine.client());
        try (PrintWriter statements = new PrintWriter(client.outputWriter())) {
            statements.println(sql + ";");
        }
        return finish(client);
    }

    /** The program's output, or empty if it failed. */
    private static Optional<String> finish(Process process) throws IOException {
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        return process.onExit().join().exitValue() == 0
                ? Optional.of(output.strip())
                : Optional.empty();
    }

    private Process launch(String name, boolean server, List<String> words) {
        List<String> command = new ArrayList<>();
        if (root) {
            command.addAll(
                    List.of(
                            "setpriv",
                            "--reuid=" + engine.user(),
                            "--regid=" + OVERFLOW_GROUP,
                            "--clear-groups"));
        }
        command.addAll(words);
        return sandbox.start(name, server, command);
    }
}
