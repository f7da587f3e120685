package ginja.it.bench;

import ginja.it.bench.Throughput.Rival;
import ginja.it.harness.Command;
import ginja.it.harness.Mount;
import ginja.it.harness.Postgres;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** pgbench on each way to run PostgreSQL, and on Ginja over a grid of B and S. */
final class PostgresThroughput {
    private static final int SCALE = 20;
    private static final List<Integer> CLIENTS = List.of(1, 4, 16);
    private static final int[][] GRID = {
        {1, 1}, {10, 100}, {100, 100}, {100, 1000}, {1000, 10_000}
    };

    private final Rig rig;
    private final Pgbench pgbench;
    private final Throughput throughput;
    private final Path template;
    private final List<Rival<Postgres>> rivals = new ArrayList<>();
    private final Map<Postgres, String[]> settings = new LinkedHashMap<>();

    PostgresThroughput(Rig rig) {
        this.rig = rig;
        pgbench = new Pgbench(rig);
        throughput = new Throughput(rig);
        template = pgbench.template(SCALE);
        rivals.add(Rival.bare(add(rig.copyOf(template))));
        rig.report()
                .paragraph(
                        "%s, pgbench at scale %d (330 MB)."
                                .formatted(
                                        rig.versionOf(Pgbench.version().bin().resolve("postgres")),
                                        SCALE));
        throughput.beginTable();
    }

    void compareRivals() {
        Path archived = rig.copyOf(template);
        Postgres archiving = add(archived, PgBackRest.of(rig, archived).archiveSettings());
        rivals.add(
                new Rival<>(
                        "pgBackRest archiving",
                        archiving,
                        null,
                        () -> PgBackRest.awaitArchived(archiving)));
        Path bound = rig.copyOf(template);
        rivals.add(new Rival<>("bindfs", add(bound), rig.bindfs(bound), () -> {}));
        addGinja("Ginja", List.of(0, Rig.FAR_MILLIS), List.of());
        addGinja(
                "Ginja with open_datasync", List.of(0), List.of(), "wal_sync_method=open_datasync");

        startAll("shared_buffers=512MB", rig.rounds().warmUpSeconds());
        compareLoads("cached");
        settings.keySet().forEach(Postgres::stop);
        startAll("shared_buffers=32MB", rig.rounds().seconds());
        compareLoads("uncached");
    }

    void compareGrid() {
        for (int[] cell : GRID) {
            addGinja(
                    "B=%d S=%d".formatted(cell[0], cell[1]),
                    List.of(0, Rig.FAR_MILLIS),
                    List.of("--batch=" + cell[0], "--safety=" + cell[1]));
        }
        startAll("shared_buffers=512MB", rig.rounds().warmUpSeconds() / 2);
        compare("TPC-B", Pgbench.TPC_B, List.of(4, 16));
    }

    private Postgres add(Path directory, String... own) {
        Postgres database = pgbench.at(directory);
        settings.put(database, own);
        return database;
    }

    private void addGinja(
            String name, List<Integer> distances, List<String> options, String... own) {
        Path directory = rig.copyOf(template);
        Mount mount = rig.boot(directory, options.toArray());
        Postgres database = add(directory, own);
        distances.forEach(millis -> rivals.add(Rival.ginja(name, database, mount, millis)));
    }

    private void startAll(String buffers, int warmUpSeconds) {
        settings.forEach(
                (database, own) -> {
                    Pgbench.start(
                            database,
                            Stream.concat(Stream.of(buffers), Stream.of(own))
                                    .toArray(String[]::new));
                    Pgbench.touchEveryPage(database);
                    boolean java =
                            rivals.stream()
                                    .anyMatch(
                                            rival ->
                                                    rival.database() == database
                                                            && rival.warmsUp());
                    pgbench.load(
                            database,
                            Pgbench.TPC_B,
                            4,
                            java ? warmUpSeconds : rig.rounds().seconds());
                });
        settleAll();
    }

    private void compareLoads(String where) {
        compare("TPC-B, " + where, Pgbench.TPC_B, CLIENTS);
        settings.keySet().forEach(database -> database.execute("VACUUM", "CHECKPOINT"));
        settleAll();
        // With no writes, neither the store nor the way to sync plays a part.
        List<Rival<Postgres>> readers = rivals.subList(0, 4);
        readers.forEach(
                rival ->
                        pgbench.load(
                                rival.database(), Pgbench.SELECT_ONLY, 4, rig.rounds().seconds()));
        compare("select-only, " + where, Pgbench.SELECT_ONLY, CLIENTS, readers);
    }

    private void compare(String load, String builtin, List<Integer> counts) {
        compare(load, builtin, counts, rivals);
    }

    private void compare(
            String load, String builtin, List<Integer> counts, List<Rival<Postgres>> among) {
        for (int clients : counts) {
            throughput.compare(
                    load + ", " + Throughput.clients(clients),
                    among,
                    database -> pgbench.load(database, builtin, clients, rig.rounds().seconds()));
        }
    }

    private void settleAll() {
        rivals.forEach(rival -> rival.settle().run());
        rig.lab().check(Command.of("sync"));
    }
}
