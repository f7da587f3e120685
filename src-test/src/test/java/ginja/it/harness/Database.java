package ginja.it.harness;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** A database server on one data directory: what a disaster needs to know of any engine. */
public interface Database {
    Path directory();

    /** Starts the server with settings of the form name=value, and returns once it serves. */
    void start(String... settings);

    /** Starts the server, and does not wait for it. */
    Child launch(String... settings);

    /** A clean shutdown. */
    void stop();

    /** The server's main process, as last started. */
    Child process();

    Connection connect() throws SQLException;

    /** Runs the engine's own checks of every table and index. */
    void assertConsistent();

    default void kill() {
        Child.kill(List.of(process()));
    }

    /** Runs the statements in one connection, each committed alone unless they say otherwise. */
    default void execute(String... statements) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        } catch (SQLException e) {
            throw new IllegalStateException(
                    String.join("; ", statements) + ": " + e.getMessage(), e);
        }
    }

    /** The first column of every row. */
    default List<String> column(String query) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            List<String> values = new ArrayList<>();
            while (rows.next()) {
                values.add(rows.getString(1));
            }
            return values;
        } catch (SQLException e) {
            throw new IllegalStateException(query + ": " + e.getMessage(), e);
        }
    }

    default long number(String query) {
        return Long.parseLong(column(query).get(0));
    }
}
