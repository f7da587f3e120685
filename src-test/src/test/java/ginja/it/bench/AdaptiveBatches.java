package ginja.it.bench;

import ginja.it.harness.Mount;
import ginja.it.harness.Postgres;
import ginja.it.harness.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** {@code --batch auto} against each fixed B, on bursts of pgbench with a distant store. */
record AdaptiveBatches(Rig rig) {
    private static final int SCALE = 5;

    /** A few round trips' commits, so that a large B stalls and a small one wastes requests. */
    private static final int SAFETY = 200;

    private static final String AUTO = "auto";
    private static final List<Integer> CLIENTS_OF_BURSTS = List.of(8, 1);
    private static final Duration PAUSE = Duration.ofMillis(200);

    private record Rival(String batch, Postgres database, Mount mount) {}

    private record Sample(double perSecond, double transactions, double puts) {}

    void compare() {
        Pgbench pgbench = new Pgbench(rig);
        Path template = pgbench.template(SCALE);
        List<Rival> rivals =
                Stream.of("25", "50", "100", "125", "150", "200", AUTO)
                        .map(batch -> start(pgbench, template, batch))
                        .toList();
        rig.store().relay().setRoundTrip(Rig.FAR_MILLIS);
        Map<Rival, List<Sample>> samples = rig.rounds().play(rivals, rival -> turn(pgbench, rival));
        Rival best =
                rivals.stream()
                        .filter(rival -> !rival.batch().equals(AUTO))
                        .max(Comparator.comparingDouble(rival -> speed(samples.get(rival))))
                        .orElseThrow();
        rig.report()
                .paragraph(
                        "%s, pgbench's TPC-B at scale %d, S=%d, and the store %d ms away. A turn is a burst of 8 clients, a pause, a burst of 1 client and a flush. Ratios are to B=%s, the fixed B with the highest median."
                                .formatted(
                                        rig.versionOf(Pgbench.version().bin().resolve("postgres")),
                                        SCALE,
                                        SAFETY,
                                        Rig.FAR_MILLIS,
                                        best.batch()));
        rig.report()
                .table(
                        "B",
                        "Throughput ratio",
                        "Transactions a second of burst",
                        "PUT ratio",
                        "PUTs a turn",
                        "Transactions a PUT");
        samples.forEach((rival, own) -> report(rival, own, samples.get(best)));
    }

    private void report(Rival rival, List<Sample> own, List<Sample> best) {
        rig.report()
                .row(
                        rival.batch(),
                        Spread.ofRatios(own, best, Sample::perSecond).show(2),
                        Spread.of(own, Sample::perSecond).show(0),
                        Spread.ofRatios(own, best, Sample::puts).show(2),
                        Spread.of(own, Sample::puts).show(0),
                        Spread.of(own, sample -> sample.transactions() / sample.puts()).show(0));
    }

    private static double speed(List<Sample> samples) {
        return Spread.of(samples, Sample::perSecond).median();
    }

    private Rival start(Pgbench pgbench, Path template, String batch) {
        Path directory = rig.copyOf(template);
        Mount mount = rig.boot(directory, "--batch=" + batch, "--safety=" + SAFETY);
        Postgres database = Pgbench.start(pgbench.at(directory));
        Pgbench.touchEveryPage(database);
        pgbench.load(database, Pgbench.TPC_B, 4, Math.max(1, rig.rounds().warmUpSeconds() / 6));
        Rig.settle(mount);
        return new Rival(batch, database, mount);
    }

    private Sample turn(Pgbench pgbench, Rival rival) {
        long before = logObjects(rival);
        double perSecond = 0;
        long transactions = 0;
        for (int clients : CLIENTS_OF_BURSTS) {
            Wait.sleep(PAUSE);
            Throughput.Work work =
                    pgbench.load(rival.database(), Pgbench.TPC_B, clients, rig.rounds().seconds());
            perSecond += work.perSecond() / CLIENTS_OF_BURSTS.size();
            transactions += work.transactions();
        }
        rival.mount().flush();
        return new Sample(perSecond, transactions, logObjects(rival) - before);
    }

    private static long logObjects(Rival rival) {
        return rival.mount().status().json().get("log_objects").getAsLong();
    }
}
