package ginja.it.harness;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** An installed MySQL or MariaDB. The name is mariadb, or one such as mysql-8.4. */
public record MySqlVersion(String name, Path prefix) {
    public static List<MySqlVersion> all() {
        return Stream.of(
                        PostgresVersion.variable("GINJA_TEST_INNODB_VERSIONS")
                                .strip()
                                .split("\\s+"))
                .map(
                        name ->
                                new MySqlVersion(
                                        name,
                                        Path.of(
                                                PostgresVersion.variable(
                                                        "GINJA_TEST_"
                                                                + name.toUpperCase(Locale.ROOT)
                                                                        .replaceAll("\\W", "_")))))
                .toList();
    }

    /** For tests tagged mysql. */
    public static MySqlVersion mysql() {
        return all().stream().filter(version -> !version.isMariaDb()).findFirst().orElseThrow();
    }

    /** For tests tagged mariadb. */
    public static MySqlVersion mariadb() {
        return all().stream().filter(MySqlVersion::isMariaDb).findFirst().orElseThrow();
    }

    public boolean isMariaDb() {
        return name.startsWith("mariadb");
    }

    public Path server() {
        return prefix.resolve(isMariaDb() ? "sbin/mariadbd" : "bin/mysqld");
    }

    /** The setting for the size of the redo log. */
    public String redoSize() {
        return isMariaDb() ? "innodb_log_file_size" : "innodb_redo_log_capacity";
    }

    /** What keeps the promise at any S, and gives each transaction a GTID. */
    public List<String> withBinlog() {
        return isMariaDb()
                ? List.of("log_bin=binlog", "sync_binlog=1", "binlog_format=row", "server_id=1")
                : List.of("gtid_mode=on", "enforce_gtid_consistency=on");
    }

    @Override
    public String toString() {
        return name;
    }
}
