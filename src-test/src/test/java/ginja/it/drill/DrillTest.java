package ginja.it.drill;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.Bucket;
import ginja.it.harness.Lab;
import ginja.it.harness.MySqlVersion;
import ginja.it.harness.OnEachInnoDb;
import ginja.it.harness.PostgresVersion;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The disaster drill. The suite runs a short one, and {@code ./dev drill} as many as asked. */
@Tag("minio")
@Tag("drill")
class DrillTest {
    /** Then a new database takes over, as the next subject, so that none grows slow to check. */
    private static final int DISASTERS_A_DATABASE = 10;

    /** The kinds of the second and third store, if the drill is to have them. */
    private static final String MORE_STORES = System.getProperty("ginja.drill.more", "");

    private static final String ROW = "%4s  %-19s %-28s %6s %13s %5s %8s %9s%n";

    private final StringBuilder table =
            new StringBuilder(
                    ROW.formatted(
                            "#",
                            "ENGINE",
                            "DISASTER",
                            "S",
                            "ACKNOWLEDGED",
                            "LOST",
                            "ALLOWED",
                            "RECOVERY"));

    @Test
    void postgres() throws Exception {
        List<PostgresVersion> versions = new ArrayList<>(PostgresVersion.all());
        Collections.reverse(versions);
        List<PostgresSubject> subjects = new ArrayList<>();
        // Each version with each way to sync, which alternate. No other test has open_datasync.
        for (int pass = 0; pass < 2; pass++) {
            for (int i = 0; i < versions.size(); i++) {
                subjects.add(new PostgresSubject(versions.get(i), (pass + i) % 2 == 0));
            }
        }
        drill(subjects);
    }

    @OnEachInnoDb
    @Tag("innodb")
    void innodb(MySqlVersion version) throws Exception {
        drill(List.of(new MySqlSubject(version, false), new MySqlSubject(version, true)));
    }

    private void drill(List<? extends Subject<?>> subjects) throws Exception {
        int disasters = Integer.getInteger("ginja.drill.disasters", 2);
        assertThat(disasters).as("disasters").isPositive();
        try {
            for (int done = 0; done < disasters; done += DISASTERS_A_DATABASE) {
                run(
                        subjects.get(done / DISASTERS_A_DATABASE % subjects.size()),
                        done,
                        Math.min(disasters, done + DISASTERS_A_DATABASE));
            }
        } finally {
            System.out.printf(
                    "Store: %s %s%n%s",
                    System.getProperty("ginja.test.store", "s3"), MORE_STORES, table);
        }
    }

    /** The property is for chasing one kind of failure. */
    private static Drill.Kind nextKind(Random random) {
        Drill.Kind drawn = Drill.Kind.values()[random.nextInt(Drill.Kind.values().length)];
        return Drill.Kind.valueOf(System.getProperty("ginja.drill.kind", drawn.name()));
    }

    private static Bucket[] moreStores(Lab lab) {
        return Stream.of(MORE_STORES.split(","))
                .filter(kind -> !kind.isEmpty())
                .map(kind -> new Bucket(lab, kind).withCheapKey())
                .toArray(Bucket[]::new);
    }

    private void run(Subject<?> subject, int from, int to) throws Exception {
        try (Lab lab = new Lab()) {
            try {
                Random random = lab.random();
                Drill<?> drill = new Drill<>(lab, subject, random, moreStores(lab));
                for (int number = from + 1; number <= to; number++) {
                    Drill.Result result = drill.strike(nextKind(random));
                    table.append(
                            ROW.formatted(
                                    number,
                                    subject,
                                    result.kind().name().toLowerCase(Locale.ROOT).replace('_', ' '),
                                    result.safety(),
                                    result.acknowledged(),
                                    result.lost(),
                                    result.allowed(),
                                    "%.1f s".formatted(result.recovery().toMillis() / 1000.0)));
                    assertThat(result.lost())
                            .as("commits lost")
                            .isLessThanOrEqualTo(result.allowed());
                }
            } catch (RuntimeException | AssertionError e) {
                System.out.print(lab.report());
                throw e;
            }
        }
    }
}
