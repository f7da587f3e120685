package ginja.cost;

import java.util.OptionalDouble;

/**
 * What a database was seen to do over some time, and the figures of a {@link Workload} that follow
 * from it. A figure is empty if too little happened to tell.
 *
 * @param dump the newest that is known
 */
public record Measurement(double seconds, double sizeBytes, Volume dump, Log log, Images images) {
    public static final Measurement NONE =
            new Measurement(0, 0, Volume.NONE, new Log(0, 0, Volume.NONE), Images.NONE);

    /** With this share of the pages changed, every image is a dump, so more makes no odds. */
    private static final double ALL_DUMPS = 0.99;

    /** Some data, before compression and as stored. */
    public record Volume(double bytes, double storedBytes) {
        public static final Volume NONE = new Volume(0, 0);

        public Volume plus(double moreBytes, double moreStoredBytes) {
            return new Volume(bytes + moreBytes, storedBytes + moreStoredBytes);
        }

        public OptionalDouble compression() {
            return bytes == 0 ? OptionalDouble.empty() : ratio(bytes, storedBytes);
        }
    }

    public record Log(double commits, double objects, Volume volume) {}

    /**
     * The images that were made, each with the commits since the one before.
     *
     * @param changes how many were no dumps
     * @param changed what those held
     */
    public record Images(
            long dumps, double dumpCommits, long changes, double changeCommits, Volume changed) {
        public static final Images NONE = new Images(0, 0, 0, 0, Volume.NONE);

        public Images with(boolean dump, long pages, long storedBytes, double commits) {
            Volume more = changed.plus((double) pages * Workload.PAGE_BYTES, (double) storedBytes);
            return dump
                    ? new Images(dumps + 1, dumpCommits + commits, changes, changeCommits, changed)
                    : new Images(dumps, dumpCommits, changes + 1, changeCommits + commits, more);
        }
    }

    public OptionalDouble commitsPerMinute() {
        return ratio(log.commits() * 60, seconds);
    }

    public OptionalDouble logObjectsPerSecond() {
        return ratio(log.objects(), seconds);
    }

    public OptionalDouble logBytesPerCommit() {
        return log.volume().bytes() == 0
                ? OptionalDouble.empty()
                : ratio(log.volume().bytes(), log.commits());
    }

    /** Images hold each page once, however often it changed; this undoes that. */
    public OptionalDouble pagesPerCommit() {
        if (sizeBytes == 0) {
            return OptionalDouble.empty();
        }
        if (images.changes() == 0) {
            return ratio(changesToHit(ALL_DUMPS) * (double) images.dumps(), images.dumpCommits());
        }
        double share = images.changed().bytes() / (double) images.changes() / sizeBytes;
        return ratio(
                changesToHit(Math.min(share, ALL_DUMPS)) * (double) images.changes(),
                images.changeCommits());
    }

    private double changesToHit(double shareOfPages) {
        return -Math.log1p(-shareOfPages) * sizeBytes / Workload.PAGE_BYTES;
    }

    private static OptionalDouble ratio(double amount, double whole) {
        return whole > 0 ? OptionalDouble.of(amount / whole) : OptionalDouble.empty();
    }
}
