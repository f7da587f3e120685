package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.Load;
import ginja.it.harness.MySql;
import ginja.it.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** A client that runs {@link Ddl}, and knows every catalog that a recovery may then show. */
final class DdlChurn implements Load<MySql> {
    private static final AtomicLong NUMBERS = new AtomicLong();

    private final MySql database;
    private final Random random;

    /** The first is from before any statement, and the last may be that of one under way. */
    private final List<Catalog> catalogs = new CopyOnWriteArrayList<>();

    private volatile int acknowledged;
    private volatile SQLException failure;
    private Thread client = new Thread(() -> {});

    DdlChurn(MySql database, long seed) {
        this.database = database;
        this.random = new Random(seed);
        catalogs.add(Catalog.read(database));
    }

    /** Runs random statements until the server goes away. */
    static DdlChurn start(MySql database, long seed, boolean rotates) {
        DdlChurn churn = new DdlChurn(database, seed);
        churn.launch(
                Stream.generate(
                                () ->
                                        churn.random.nextInt(3) == 0
                                                ? Ddl.INSERT
                                                : Ddl.values()[
                                                        churn.random.nextInt(Ddl.values().length)])
                        .filter(next -> rotates || next != Ddl.BINLOG_ROTATION)
                        .iterator());
        return churn;
    }

    void run(Ddl... statements) {
        launch(List.of(statements).iterator());
        Wait.until("the end of the statements", this::isDone);
        awaitMore(0);
    }

    /** Passes over those that have nothing to work on. */
    void launch(Iterator<Ddl> statements) {
        client = new Thread(() -> execute(statements));
        client.setDaemon(true);
        client.start();
    }

    boolean isDone() {
        return !client.isAlive();
    }

    @Override
    public void awaitMore(int commits) {
        int target = acknowledged + commits;
        Wait.until("schema changes", () -> failure != null || acknowledged >= target);
        assertThat((Throwable) failure).as("a statement before the disaster").isNull();
    }

    @Override
    public long acknowledged() {
        return acknowledged;
    }

    @Override
    public long lostIn(MySql recovered) {
        Wait.until("the end of the schema changes", this::isDone);
        Catalog found = Catalog.read(recovered);
        assertThat(catalogs).as("the catalogs that there have been").contains(found);
        return Math.max(0, acknowledged - catalogs.lastIndexOf(found));
    }

    private void execute(Iterator<Ddl> statements) {
        try (Connection connection = database.connect();
                Statement statement = connection.createStatement()) {
            while (statements.hasNext()) {
                Ddl next = statements.next();
                Catalog before = catalogs.get(acknowledged);
                if (next.appliesTo(before)) {
                    Ddl.Step step =
                            next.on(before, NUMBERS.incrementAndGet(), random, database.version());
                    if (!step.after().equals(before)) {
                        catalogs.add(step.after());
                    }
                    statement.execute(step.sql());
                    acknowledged = catalogs.size() - 1;
                }
            }
        } catch (SQLException e) {
            failure = e;
        }
    }
}
