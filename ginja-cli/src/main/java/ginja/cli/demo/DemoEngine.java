package ginja.cli.demo;

import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The command lines of the demo's database, which listens only on a socket in the sandbox.
 *
 * @param user who runs it when the demo runs as root
 * @param client runs the statements on its input, prints bare values at once, and ends at an error
 */
record DemoEngine(
        String title,
        String user,
        List<String> initialize,
        List<String> server,
        List<String> client) {
    static DemoEngine postgres(UnaryOperator<String> program, Sandbox sandbox) {
        String data = sandbox.data().toString();
        String sockets = sandbox.folder().toString();
        return new DemoEngine(
                "PostgreSQL",
                "postgres",
                List.of(
                        program.apply("initdb"),
                        "-D",
                        data,
                        "-Atrust",
                        "-Upostgres",
                        "--locale=C",
                        "--no-sync"),
                // A killed server would leave its shared memory in /dev/shm.
                List.of(
                        program.apply("postgres"),
                        "-D",
                        data,
                        "-k",
                        sockets,
                        "--listen_addresses=",
                        "--dynamic_shared_memory_type=mmap"),
                List.of(
                        program.apply("psql"),
                        "-XAtq",
                        "-vON_ERROR_STOP=1",
                        "-h",
                        sockets,
                        "-Upostgres"));
    }

    /** MariaDB gets the binary log that lets Ginja count each of its commits. */
    static DemoEngine mysql(boolean mariadb, UnaryOperator<String> program, Sandbox sandbox) {
        String data = "--datadir=" + sandbox.data();
        String socket = "--socket=" + sandbox.folder().resolve("socket");
        String server = program.apply(mariadb ? "mariadbd" : "mysqld");
        List<String> initialize =
                mariadb
                        ? List.of(
                                program.apply("mariadb-install-db"),
                                "--no-defaults",
                                data,
                                "--auth-root-authentication-method=normal",
                                "--skip-name-resolve")
                        : List.of(server, "--no-defaults", data, "--initialize-insecure");
        return new DemoEngine(
                mariadb ? "MariaDB" : "MySQL",
                "nobody",
                initialize,
                List.of(
                        server,
                        "--no-defaults",
                        data,
                        socket,
                        "--skip-networking",
                        "--loose-mysqlx=off",
                        "--log-bin=binlog",
                        "--sync-binlog=1"),
                List.of(
                        program.apply(mariadb ? "mariadb" : "mysql"),
                        "--no-defaults",
                        socket,
                        "-uroot",
                        "-BNn",
                        "--skip-reconnect"));
    }
}
