package ginja.cli.demo;

import ginja.core.GinjaException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** MySQL, or MariaDB with the binary log that lets Ginja count each of its commits. */
record DemoMySql(boolean mariadb, Path programs, Sandbox sandbox) implements DemoEngine {
    /** Debian's mysqld is MariaDB. */
    static Path findPrograms(boolean mariadb) {
        return DemoEngine.find(
                        Stream.of(Path.of("/usr/sbin")),
                        folder ->
                                Files.isExecutable(folder.resolve("mariadbd"))
                                        ? mariadb
                                        : !mariadb && Files.isExecutable(folder.resolve("mysqld")))
                .orElseThrow(
                        () ->
                                new GinjaException(
                                        "no %s server is installed"
                                                .formatted(mariadb ? "MariaDB" : "MySQL"),
                                        "install one, or give --mysql-bin"));
    }

    @Override
    public String title() {
        return mariadb ? "MariaDB" : "MySQL";
    }

    @Override
    public String user() {
        return "nobody";
    }

    @Override
    public List<String> initialize() {
        return mariadb
                ? List.of(
                        program("mariadb-install-db"),
                        "--no-defaults",
                        dataOption(),
                        "--auth-root-authentication-method=normal",
                        "--skip-name-resolve")
                : List.of(
                        program("mysqld"), "--no-defaults", dataOption(), "--initialize-insecure");
    }

    @Override
    public List<String> server() {
        return List.of(
                program(mariadb ? "mariadbd" : "mysqld"),
                "--no-defaults",
                dataOption(),
                socketOption(),
                "--skip-networking",
                "--loose-mysqlx=off",
                "--log-bin=binlog",
                "--sync-binlog=1");
    }

    @Override
    public List<String> client() {
        return List.of(
                program(mariadb ? "mariadb" : "mysql"),
                "--no-defaults",
                socketOption(),
                "--user=root",
                "--batch",
                "--skip-column-names",
                "--skip-reconnect",
                "--unbuffered");
    }

    private String dataOption() {
        return "--datadir=" + sandbox.data();
    }

    private String socketOption() {
        return "--socket=" + sandbox.folder().resolve("socket");
    }

    /** Packages put the server in sbin, and the rest in bin. */
    private String program(String name) {
        Path beside = programs.resolve(name);
        return (Files.exists(beside) ? beside : programs.resolveSibling("bin").resolve(name))
                .toString();
    }
}
