package ginja.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.bench.Throughput.Rival;
import ginja.it.harness.Child;
import ginja.it.harness.Command;
import ginja.it.harness.Mount;
import ginja.it.harness.MySql;
import ginja.it.harness.MySqlVersion;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** sysbench on MySQL with its own defaults, binary log and all. */
record MySqlThroughput(Rig rig) {
    private static final String ADVICE = "innodb_log_writer_threads=OFF";
    private static final Object[] LOAD = {"oltp_read_write", "--tables=4", "--table-size=100000"};

    void compareRivals() {
        Path template = template();
        Path bound = rig.copyOf(template);
        Child bindfs = rig.bindfs(bound);
        Path mounted = rig.copyOf(template);
        Path advised = rig.copyOf(template);
        Mount advisedMount = rig.boot(advised);
        Mount mount = rig.boot(mounted);
        MySql onGinja = warm(mounted, rig.rounds().warmUpSeconds());
        int warmUp = rig.rounds().warmUpSeconds() / 3;
        List<Rival<MySql>> rivals =
                List.of(
                        Rival.bare(warm(rig.copyOf(template), warmUp)),
                        new Rival<>("bindfs", warm(bound, warmUp), bindfs, () -> {}),
                        Rival.ginja("Ginja", onGinja, mount, 0),
                        Rival.ginja("Ginja", onGinja, mount, Rig.FAR_MILLIS),
                        new Rival<>(
                                "bare directory, as advised",
                                warm(rig.copyOf(template), warmUp, ADVICE),
                                null,
                                () -> {}),
                        Rival.ginja(
                                "Ginja, as advised",
                                warm(advised, rig.rounds().warmUpSeconds(), ADVICE),
                                advisedMount,
                                0));
        rig.report()
                .paragraph(
                        "MySQL %s, sysbench oltp_read_write on 4 tables of 100,000 rows. As advised is `%s`."
                                .formatted(
                                        rig.versionOf(MySqlVersion.mysql().server())
                                                .replaceAll(".*Ver (\\S+).*", "$1"),
                                        ADVICE));
        Throughput throughput = new Throughput(rig);
        throughput.beginTable();
        for (int clients : List.of(1, 4, 16)) {
            throughput.compare(
                    Throughput.clients(clients),
                    rivals,
                    database -> load(database, clients, 2 * rig.rounds().seconds()));
        }
    }

    private Path template() {
        MySql database = at(rig.lab().directory("template"));
        database.initialize();
        database.start("skip-log-bin");
        database.createSchema();
        rig.lab().check(database.sysbench(LOAD).with("prepare"));
        database.stop();
        return database.directory();
    }

    private MySql at(Path directory) {
        return new MySql(rig.lab(), MySqlVersion.mysql(), directory, List.of());
    }

    private MySql warm(Path directory, int seconds, String... settings) {
        MySql database = at(directory);
        database.start(settings);
        load(database, 4, seconds);
        return database;
    }

    /** The server is frozen between its turns, or it would flush its pages in those of others. */
    private Throughput.Work load(MySql database, int clients, int seconds) {
        database.process().signal("CONT");
        Command run =
                database.sysbench(LOAD).with("--threads=" + clients, "--time=" + seconds, "run");
        String summary =
                rig.lab().start(run).awaitExit(Duration.ofHours(1)).assertSuccess().stdout();
        database.process().signal("STOP");
        Matcher total = Pattern.compile("transactions: +(\\d+) +\\(([\\d.]+)").matcher(summary);
        assertThat(total.find()).as(summary).isTrue();
        return new Throughput.Work(
                Long.parseLong(total.group(1)), Double.parseDouble(total.group(2)));
    }
}
