package ginja.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;

/** A machine with PostgreSQL. */
public final class Site extends Machine<Postgres> {
    private final Lab lab;

    private Site(Lab lab, Bucket bucket, PostgresVersion version, Path directory) {
        super(lab, bucket, path -> new Postgres(lab, version, path), directory);
        this.lab = lab;
    }

    /** A stopped cluster with a workload's tables, and an empty bucket. */
    public static Site withCluster(Lab lab, PostgresVersion version) {
        Path directory = PostgresTemplates.copy(lab, version, "primary");
        return new Site(lab, new Bucket(lab), version, directory);
    }

    public static Site withCluster(Lab lab) {
        return withCluster(lab, PostgresVersion.any());
    }

    public static Site empty(Lab lab, PostgresVersion version) {
        return new Site(lab, new Bucket(lab), version, lab.directory("primary"));
    }

    @Override
    public Site another(String name) {
        return new Site(
                lab, bucket().fromAnotherMachine(), database().version(), lab.directory(name));
    }

    @Override
    public Site boot(Object... options) {
        super.boot(options);
        return this;
    }

    /** No server starts on the directory, even after an operator mends its owner and mode. */
    public void assertNotStartable() {
        if (Files.exists(directory())) {
            lab.giveToDatabaseUser(directory());
            lab.check(Command.of("chmod", "700", directory()));
        }
        assertThat(database().tryStart()).as("a server started on a failed restore").isFalse();
    }
}
