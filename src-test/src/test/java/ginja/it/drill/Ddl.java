package ginja.it.drill;

import ginja.it.harness.MySqlVersion;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What a DBA does to MySQL or MariaDB besides transactions, and what each does to the catalog. */
enum Ddl {
    CREATE_TABLE,
    INSERT,
    ALTER_TABLE,
    CREATE_INDEX,
    RENAME,
    TRUNCATE,
    DROP,
    CREATE_USER,
    REDO_WRAP,
    REDO_RESIZE,
    BINLOG_ROTATION;

    /** One statement, and the catalog after it. */
    record Step(String sql, Catalog after) {}

    /** Whether it has anything to work on. */
    boolean appliesTo(Catalog catalog) {
        return switch (this) {
            case CREATE_TABLE -> catalog.table() == null;
            case CREATE_USER, REDO_RESIZE, BINLOG_ROTATION -> true;
            default -> catalog.table() != null;
        };
    }

    /**
     * Every name that it makes has the number in it, so that each catalog is told from the last.
     */
    Step on(Catalog before, long number, Random random, MySqlVersion version) {
        Catalog.Table table = before.table();
        String name = table == null ? "" : table.name();
        return switch (this) {
            case CREATE_TABLE ->
                    new Step(
                            "CREATE TABLE churn%d (id bigint PRIMARY KEY, v varchar(100), w int, c0 int)"
                                    .formatted(number),
                            before.with(new Catalog.Table("churn" + number, "c0", "", 0, 0)));
            case INSERT -> insert(before, number, 200 + random.nextInt(2000));
            case ALTER_TABLE ->
                    new Step(
                            "ALTER TABLE %s DROP %s, ADD c%d int, FORCE, ALGORITHM=%s"
                                    .formatted(
                                            name,
                                            table.column(),
                                            number,
                                            random.nextBoolean() ? "INPLACE" : "COPY"),
                            before.with(
                                    new Catalog.Table(
                                            name,
                                            "c" + number,
                                            table.index(),
                                            table.rows(),
                                            table.sum())));
            case CREATE_INDEX -> index(before, number);
            case RENAME ->
                    new Step(
                            "RENAME TABLE %s TO churn%d".formatted(name, number),
                            before.with(
                                    new Catalog.Table(
                                            "churn" + number,
                                            table.column(),
                                            table.index(),
                                            table.rows(),
                                            table.sum())));
            case TRUNCATE -> new Step("TRUNCATE " + name, before.with(table.withRows(0, 0)));
            case DROP -> new Step("DROP TABLE " + name, before.with(null));
            case CREATE_USER ->
                    new Step(
                            "CREATE USER churn%d@localhost IDENTIFIED BY 'Secret-%1$d'"
                                    .formatted(number),
                            new Catalog(table, before.users() + 1));
            case REDO_WRAP ->
                    new Step(
                            "UPDATE %s SET w = w + 1, v = sha2(v, 256)".formatted(name),
                            before.with(table.withRows(table.rows(), table.sum() + table.rows())));
            case REDO_RESIZE ->
                    new Step(
                            "SET GLOBAL %s = %d"
                                    .formatted(version.redoSize(), (17 + number % 8) << 20),
                            before);
            case BINLOG_ROTATION -> new Step("FLUSH BINARY LOGS", before);
        };
    }

    private static Step insert(Catalog before, long number, int rows) {
        Catalog.Table table = before.table();
        String values =
                IntStream.range(0, rows)
                        .mapToObj(
                                row ->
                                        "(%d, '%s', 0)"
                                                .formatted(
                                                        number * 10_000 + row, UUID.randomUUID()))
                        .collect(Collectors.joining(","));
        return new Step(
                "INSERT INTO %s (id, v, w) VALUES %s".formatted(table.name(), values),
                before.with(table.withRows(table.rows() + rows, table.sum())));
    }

    private static Step index(Catalog before, long number) {
        Catalog.Table table = before.table();
        // A new length, or the server would only rename the old index.
        String sql =
                table.index().isEmpty()
                        ? "CREATE INDEX i%d ON %s (v)".formatted(number, table.name())
                        : "ALTER TABLE %s DROP INDEX %s, ADD INDEX i%d (v(%d))"
                                .formatted(table.name(), table.index(), number, 20 + number % 79);
        return new Step(
                sql,
                before.with(
                        new Catalog.Table(
                                table.name(),
                                table.column(),
                                "i" + number,
                                table.rows(),
                                table.sum())));
    }
}
