package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.MySql;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All that {@link Ddl} changes: one table, if there is one, and the number of accounts. */
record Catalog(@Nullable Table table, long users) {
    record Table(String name, String column, String index, long rows, long sum) {
        Table withRows(long newRows, long newSum) {
            return new Table(name, column, index, newRows, newSum);
        }
    }

    static Catalog read(MySql database) {
        long users = database.number("SELECT count(*) FROM mysql.user WHERE user LIKE 'churn%'");
        List<String> names = database.column("SHOW TABLES LIKE 'churn%'");
        assertThat(names).hasSizeLessThan(2);
        return new Catalog(names.isEmpty() ? null : read(database, names.get(0)), users);
    }

    private static Table read(MySql database, String name) {
        String index =
                database.rows("SHOW INDEX FROM " + name).stream()
                        .map(row -> row.get(2))
                        .filter(key -> !key.equals("PRIMARY"))
                        .collect(Collectors.joining(","));
        long rows =
                database.number("SELECT count(*) FROM %s FORCE INDEX (PRIMARY)".formatted(name));
        if (!index.isEmpty()) {
            // An index is built with no redo, so its pages must have come by themselves.
            assertThat(
                            database.number(
                                    "SELECT count(*) FROM %s FORCE INDEX (%s) WHERE v > ''"
                                            .formatted(name, index)))
                    .as("rows in the index")
                    .isEqualTo(rows);
        }
        return new Table(
                name,
                String.join(
                        ",", database.column("SHOW COLUMNS FROM %s LIKE 'c%%'".formatted(name))),
                index,
                rows,
                database.number("SELECT coalesce(sum(w), 0) FROM " + name));
    }

    Catalog with(@Nullable Table changed) {
        return new Catalog(changed, users);
    }
}
