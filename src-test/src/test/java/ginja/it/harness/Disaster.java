package ginja.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.stream.Stream;

/** The loss of a machine. */
public final class Disaster {
    private Disaster() {}

    /** kill -9 of Ginja and the whole database; a new, empty directory replaces theirs. */
    public static void strike(Lab lab, Mount mount, Database database) {
        strike(lab, mount, database.directory(), database.process());
    }

    public static void strike(Lab lab, Mount mount, Path directory, Child... programs) {
        assertThat(mount.process().isAlive()).as("Ginja ran until the disaster").isTrue();
        Child.kill(Stream.concat(Stream.of(mount.process()), Stream.of(programs)).toList());
        Mounts.detachAll(lab, directory);
        lab.check(Command.of("rm", "-rf", directory));
        lab.check(Command.of("mkdir", directory));
    }
}
