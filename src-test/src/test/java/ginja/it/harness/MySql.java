package ginja.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A real MySQL or MariaDB server, on loopback, with its own defaults. */
public final class MySql implements Database {
    public static final String SCHEMA = "shop";

    private static final int EVENT_HEADER_BYTES = 19;
    private static final int EVENT_LENGTH = 9;
    private static final AtomicInteger SOCKETS = new AtomicInteger();

    private final Lab lab;
    private final MySqlVersion version;
    private final Path directory;
    private final List<String> standing;
    private int port;
    private boolean creatingSchema;
    private @Nullable Child server;

    /** The settings are those of every start. */
    public MySql(Lab lab, MySqlVersion version, Path directory, List<String> settings) {
        this.lab = lab;
        this.version = version;
        this.directory = directory;
        this.standing = settings;
    }

    public MySqlVersion version() {
        return version;
    }

    @Override
    public Path directory() {
        return directory;
    }

    @Override
    public Child process() {
        return Objects.requireNonNull(server, "the server was never started");
    }

    public void initialize(String... settings) {
        Command command =
                version.isMariaDb()
                        ? Command.of(
                                version.prefix().resolve("bin/mariadb-install-db"),
                                "--no-defaults",
                                "--auth-root-authentication-method=normal",
                                "--skip-name-resolve",
                                "--skip-test-db")
                        : Command.of(version.server(), "--no-defaults", "--initialize-insecure");
        lab.check(
                command.with("--datadir=" + directory)
                        .with(Stream.of(settings).map(setting -> "--" + setting).toArray())
                        .asDatabaseUser());
    }

    @Override
    public void start(String... settings) {
        assertThat(tryStart(settings)).as("the server starts:%n%s", log()).isTrue();
    }

    /** False if the server gave up by itself. */
    public boolean tryStart(String... settings) {
        Child started = launch(settings);
        Wait.until(
                "the start of " + version,
                Duration.ofMinutes(5),
                () -> !started.isAlive() || log().contains("ready for connections"));
        return started.isAlive();
    }

    @Override
    public Child launch(String... settings) {
        port = Ports.free();
        Path scratch = lab.directory("server-" + SOCKETS.incrementAndGet());
        Command command =
                Command.of(
                        version.server(),
                        "--no-defaults",
                        "--datadir=" + directory,
                        "--port=" + port,
                        "--bind-address=127.0.0.1",
                        "--socket=" + scratch.resolve("socket"),
                        "--tmpdir=" + scratch,
                        "--loose-mysqlx=off",
                        "--performance-schema=off");
        server =
                lab.start(
                        command.with(
                                        Stream.concat(standing.stream(), Stream.of(settings))
                                                .map(setting -> "--" + setting)
                                                .toArray())
                                .asDatabaseUser());
        return server;
    }

    @Override
    public void stop() {
        process().signal("TERM");
        process().awaitExit().assertSuccess();
    }

    /** The log since the last start. */
    public String log() {
        return process().stderr();
    }

    @Override
    public Connection connect() throws SQLException {
        return DriverManager.getConnection(
                "jdbc:mariadb://127.0.0.1:%d/%s?user=root&createDatabaseIfNotExist=%s"
                        .formatted(port, SCHEMA, creatingSchema));
    }

    /** In a new database, before any other statement. */
    public void createSchema() {
        creatingSchema = true;
        execute(Recorder.CREATE_TABLE);
        creatingSchema = false;
    }

    public Command sysbench(Object... arguments) {
        return Command.of(
                        "sysbench",
                        "--mysql-host=127.0.0.1",
                        "--mysql-port=" + port,
                        "--mysql-user=root",
                        "--mysql-db=" + SCHEMA)
                .with(arguments);
    }

    /** Every row of a result. */
    public List<List<String>> rows(String query) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<List<String>> rows = new ArrayList<>();
            while (result.next()) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        } catch (SQLException e) {
            throw new IllegalStateException(query + ": " + e.getMessage(), e);
        }
    }

    /** The rows of SHOW BINLOG EVENTS, without the torn tail that MariaDB keeps after a crash. */
    public List<List<String>> binlogEvents(String log) {
        String query = "SHOW BINLOG EVENTS IN '%s'".formatted(log);
        if (!version.isMariaDb()) {
            return rows(query);
        }
        List<List<String>> events = rows(query + " LIMIT " + wholeEvents(directory.resolve(log)));
        int lastBegin = events.stream().map(event -> event.get(2)).toList().lastIndexOf("Gtid");
        boolean unfinished =
                lastBegin >= 0
                        && events.stream()
                                .skip(lastBegin + 1)
                                .noneMatch(event -> ends(events.get(lastBegin), event));
        return unfinished ? events.subList(0, lastBegin) : events;
    }

    private static boolean ends(List<String> begin, List<String> event) {
        return !begin.get(5).startsWith("BEGIN")
                ? event.get(2).equals("Query")
                : event.get(5).matches("(COMMIT|ROLLBACK)\\b.*");
    }

    /** Bytes that are no event, such as a hole, count as one, so that the server reports them. */
    private static int wholeEvents(Path log) {
        try {
            ByteBuffer bytes =
                    ByteBuffer.wrap(Files.readAllBytes(log)).order(ByteOrder.LITTLE_ENDIAN);
            int events = 0;
            for (int at = Integer.BYTES; bytes.limit() - at >= EVENT_HEADER_BYTES; events++) {
                int length = bytes.getInt(at + EVENT_LENGTH);
                if (length > bytes.limit() - at) {
                    break;
                }
                at += Math.max(length, EVENT_HEADER_BYTES);
            }
            return events;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void assertConsistent() {
        List<String> tables =
                column(
                        "SELECT concat(table_schema, '.', table_name) FROM information_schema.tables WHERE table_schema IN ('mysql', '"
                                + SCHEMA
                                + "') AND engine IN ('InnoDB', 'Aria')");
        assertThat(tables).contains(SCHEMA + ".recorded");
        List<List<String>> report = rows("CHECK TABLE " + String.join(", ", tables));
        assertThat(report)
                .as("CHECK TABLE")
                .hasSameSizeAs(tables)
                .allSatisfy(row -> assertThat(row).endsWith("status", "OK"));
        assertThat(log()).doesNotContainIgnoringCase("corrupt");
    }
}
