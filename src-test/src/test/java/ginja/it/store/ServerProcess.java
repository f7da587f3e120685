package ginja.it.store;

import ginja.it.harness.Wait;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** A store's server in a scratch directory of its own. Both go when the JVM ends. */
final class ServerProcess {
    private static final Duration INSTALL_LIMIT = Duration.ofMinutes(10);

    private final String program;
    private final Path home;
    private final Process process;

    /** Starts the program that the variable names, in its scratch directory. */
    ServerProcess(String variable, Map<String, String> environment, Object... arguments) {
        program = program(variable);
        List<String> words = new ArrayList<>(List.of(program));
        Stream.of(arguments).map(String::valueOf).forEach(words::add);
        try {
            home = Files.createTempDirectory("ginja-server");
            ProcessBuilder builder =
                    new ProcessBuilder(words)
                            .directory(home.toFile())
                            .redirectErrorStream(true)
                            .redirectOutput(home.resolve("log").toFile());
            builder.environment().keySet().retainAll(List.of("PATH"));
            builder.environment().put("HOME", home.toString());
            builder.environment().putAll(environment);
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
    }

    /** {@code ./dev} builds some servers while the first tests run. */
    static String program(String variable) {
        String program = System.getenv().getOrDefault(variable, "");
        long installer = Long.parseLong(System.getenv().getOrDefault("GINJA_TEST_INSTALLER", "0"));
        Wait.until(
                "the installation of " + program,
                INSTALL_LIMIT,
                () ->
                        program.isEmpty()
                                || Files.exists(Path.of(program))
                                || ProcessHandle.of(installer).isEmpty());
        if (program.isEmpty() || !Files.exists(Path.of(program))) {
            throw new IllegalStateException(
                    variable + " names no program. ./dev test provides one");
        }
        return program;
    }

    void await(Callable<Boolean> ready) {
        Wait.until(program, () -> !process.isAlive() || ready.call());
        if (!process.isAlive()) {
            try {
                throw new IllegalStateException(
                        program + " exited:\n" + Files.readString(home.resolve("log")));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** The status of a request, or 0 if nothing listens. */
    static int ask(String method, URI uri, String body) {
        try {
            var connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
            connection.setReadTimeout((int) Wait.PATIENCE.toMillis());
            connection.setRequestMethod(method);
            if (!method.equals("GET")) {
                connection.setDoOutput(true);
                connection.setRequestProperty("Content-Type", "application/json");
                connection.getOutputStream().write(ObjectStoreContract.bytes(body));
            }
            return connection.getResponseCode();
        } catch (IOException notListeningYet) {
            return 0;
        }
    }

    void stop() {
        process.destroyForcibly().onExit().join();
        if (Files.exists(home)) {
            try (Stream<Path> files = Files.walk(home)) {
                files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
