package ginja.core.restore;

import ginja.core.disk.FileStatus;
import ginja.core.repository.Repository;
import java.time.Instant;
import java.time.temporal.ChronoField;

/**
 * The time of change that a restore gives its files has a fraction of a second that comes from the
 * repository's id. A file that still has it has not been written since, which a later delta restore
 * can thus tell from a directory that holds nothing of Ginja's.
 */
public final class Stamp {
    private static final int NANOS_A_SECOND = 1_000_000_000;

    private Stamp() {}

    static Instant now(Repository repository) {
        return Instant.ofEpochSecond(
                repository.platform().now().getEpochSecond() - 1, nanos(repository));
    }

    public static boolean isOn(FileStatus file, Repository repository) {
        return file.modified().get(ChronoField.NANO_OF_SECOND) == nanos(repository);
    }

    /** Odd, so that no coarse clock gives it by chance. */
    private static int nanos(Repository repository) {
        return Math.floorMod(repository.id().getLeastSignificantBits(), NANOS_A_SECOND) | 1;
    }
}
