package ginja.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A real PostgreSQL server, on loopback. */
public final class Postgres implements Database {
    private static final List<String> SETTINGS =
            List.of(
                    "listen_addresses=127.0.0.1",
                    "unix_socket_directories=",
                    "log_checkpoints=on",
                    // Small, so that backends write data pages between checkpoints too.
                    "shared_buffers=8MB",
                    "max_prepared_transactions=8",
                    // A crash must fail the test, not heal behind its back.
                    "restart_after_crash=off",
                    // Segments in /dev/shm would outlive kill -9.
                    "dynamic_shared_memory_type=mmap");

    private static final String CHECK_INDEXES =
            """
            SELECT count(bt_index_parent_check(c.oid, heapallindexed => true))
            FROM pg_class c JOIN pg_am a ON a.oid = c.relam
            WHERE c.relkind = 'i' AND a.amname = 'btree' AND c.relpersistence <> 't'
            """;
    private static final String CHECK_HEAPS =
            """
            SELECT c.relname || ': ' || v.msg
            FROM pg_class c, verify_heapam(c.oid, check_toast => true) v
            WHERE c.relkind IN ('r', 'm', 't') AND c.relpersistence <> 't'
            """;

    private final Host host;
    private final PostgresVersion version;
    private final Path directory;
    private int port;
    private @Nullable Child postmaster;

    public Postgres(Host host, PostgresVersion version, Path directory) {
        this.host = host;
        this.version = version;
        this.directory = directory;
    }

    public PostgresVersion version() {
        return version;
    }

    @Override
    public Path directory() {
        return directory;
    }

    @Override
    public Child process() {
        return Objects.requireNonNull(postmaster, "the server was never started");
    }

    public void initdb(Object... options) {
        host.check(
                version.tool("initdb", "-D", directory, "-A", "trust", "-U", "postgres")
                        .with("-E", "UTF8", "--locale=C")
                        .with(options));
    }

    public String systemIdentifier() {
        String control = host.check(version.tool("pg_controldata", directory));
        return control.replaceAll("(?s).*Database system identifier: +(\\d+).*", "$1");
    }

    @Override
    public void start(String... settings) {
        assertThat(tryStart(settings)).as("the server starts:%n%s", log()).isTrue();
    }

    /** Returns once it answers read-only queries. */
    public void startAsStandby(String... settings) {
        Child started = launch(settings);
        Wait.until(
                "a standby that answers",
                () -> !started.isAlive() || log().contains("ready to accept read"));
        assertThat(started.isAlive()).as("the standby runs:%n%s", log()).isTrue();
    }

    /** False if the server gave up by itself. */
    public boolean tryStart(String... settings) {
        Child started = launch(settings);
        Wait.until(
                "the start of PostgreSQL",
                Duration.ofMinutes(5),
                () -> !started.isAlive() || log().contains("ready to accept connections"));
        return started.isAlive();
    }

    @Override
    public Child launch(String... settings) {
        port = Ports.free();
        Command command = version.tool("postgres", "-D", directory, "-p", port);
        for (List<String> group : List.of(SETTINGS, List.of(settings))) {
            for (String setting : group) {
                command = command.with("-c", setting);
            }
        }
        postmaster = host.start(command);
        return postmaster;
    }

    @Override
    public void stop() {
        process().signal("INT");
        process().awaitExit().assertSuccess();
        assertThat(log()).doesNotContain("abnormal database system shutdown");
    }

    /** The log since the last start. */
    public String log() {
        return process().stderr();
    }

    @Override
    public Connection connect() throws SQLException {
        return DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:%d/postgres?user=postgres&sslmode=disable"
                        .formatted(port));
    }

    /** Starts a client program such as psql or pgbench against this server. */
    public Child startClient(String tool, Object... arguments) {
        return host.start(
                version.tool(tool, "-h", "127.0.0.1", "-p", port, "-U", "postgres")
                        .with(arguments));
    }

    /** The result of SQL in any database of the cluster. */
    public String psql(String database, String sql) {
        Child psql = startClient("psql", "-XqAt", "-d", database, "-c", sql);
        return psql.awaitExit().assertSuccess().stdout().strip();
    }

    @Override
    public void assertConsistent() {
        assertThat(number(CHECK_INDEXES)).as("indexes checked").isPositive();
        if (version.major() >= 14) {
            assertThat(column(CHECK_HEAPS)).as("damaged rows").isEmpty();
        }
    }
}
