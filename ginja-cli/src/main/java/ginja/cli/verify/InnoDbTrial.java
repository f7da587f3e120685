package ginja.cli.verify;

import ginja.cli.scratch.Programs;
import ginja.cli.scratch.Scratch;
import ginja.core.disk.Disk;
import ginja.processors.innodb.InnoDbCopy;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** MySQL or MariaDB with no option file, network, replication, events or accounts. */
final class InnoDbTrial implements Trial {
    private static final String SERVER = "server";

    /** Names stay in SQL, where the server itself quotes them. */
    private static final String LIST_CHECKS =
            """
        SELECT concat('CHECK TABLE `', replace(table_schema, '`', '``'), '`.`', replace(table_name, '`', '``'), '`;')
        FROM information_schema.tables
        WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND (engine IS NULL OR engine IN ('InnoDB', 'Aria'));
        """;

    private final Scratch scratch;
    private final InnoDbCopy copy;
    private final UnaryOperator<String> program;

    InnoDbTrial(Scratch scratch, Disk files, Programs programs) {
        this.scratch = scratch;
        this.copy = new InnoDbCopy(files);
        this.program = programs.mysql(copy.isMariaDb());
    }

    @Override
    public void start() throws IOException {
        List<String> server =
                new ArrayList<>(
                        List.of(
                                program.apply(copy.isMariaDb() ? "mariadbd" : "mysqld"),
                                "--no-defaults",
                                "--datadir=" + scratch.data(),
                                socket(),
                                "--pid-file=" + scratch.folder().resolve("pid"),
                                "--tmpdir=" + scratch.folder(),
                                "--secure-file-priv=" + scratch.folder(),
                                "--skip-networking",
                                "--skip-grant-tables",
                                "--event-scheduler=disabled",
                                "--innodb-buffer-pool-load-at-startup=off"));
        server.addAll(copy.isolate());
        if (scratch.startServer(SERVER, server, client("-BN"))) {
            return;
        }
        // MySQL records this setting only where it alone can read it.
        server.add("--lower-case-table-names=1");
        if (!scratch.errors(SERVER).contains("lower_case_table_names")
                || !scratch.startServer(SERVER, server, client("-BN"))) {
            throw Trial.startFailure(scratch, SERVER);
        }
    }

    @Override
    public Checks check() throws IOException {
        String checks = scratch.query(client("-BNr"), LIST_CHECKS);
        Optional<String> report =
                scratch.run("check", client("-BN"), checks.getBytes(StandardCharsets.UTF_8));
        // Each row is the table, "check", the kind of message, and the message.
        List<String> faults =
                report.map(
                                rows ->
                                        rows.lines()
                                                .filter(
                                                        row ->
                                                                row.matches(
                                                                        "(?i)[^\t]*\tcheck\t(error\t.*|status\t(?!OK$|Table is already up to date$).*)"))
                                                .map(
                                                        row ->
                                                                row.replaceFirst(
                                                                        "\tcheck\t\\w+\t", ": "))
                                                .toList())
                        .orElseGet(() -> List.of(scratch.errors("check")));
        return new Checks(
                "%s: CHECK TABLE of %d tables"
                        .formatted(copy.isMariaDb() ? "MariaDB" : "MySQL", checks.lines().count()),
                faults);
    }

    @Override
    public List<String> scriptRunner() {
        return client("-t");
    }

    private List<String> client(String flags) {
        return List.of(
                program.apply(copy.isMariaDb() ? "mariadb" : "mysql"),
                "--no-defaults",
                socket(),
                "-uroot",
                "--default-character-set=utf8mb4",
                "--skip-reconnect",
                flags);
    }

    private String socket() {
        return "--socket=" + scratch.folder().resolve("socket");
    }
}
