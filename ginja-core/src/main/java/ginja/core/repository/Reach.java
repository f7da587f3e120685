package ginja.core.repository;

import ginja.core.format.LogObject;
import ginja.core.format.RootEntry;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/**
 * How far a restore of a store's newest state gets, in terms that hold across the stores of one
 * database. The longest log would not do: it may be an older writer's, or go on behind a break.
 *
 * @param generation that of the last mount which a restore gets into
 * @param breaks how many of that mount's breaks the image lies beyond
 * @param sequence the number of that mount's last record in the store
 */
public record Reach(long generation, long breaks, long sequence) implements Comparable<Reach> {
    public static final Reach NOTHING = new Reach(0, 0, 0);

    private static final Comparator<Reach> ORDER =
            Comparator.comparingLong(Reach::generation)
                    .thenComparingLong(Reach::breaks)
                    .thenComparingLong(Reach::sequence);

    public static Reach of(Repository repository, RootEntry head, LogEnd end) {
        RootEntry.Image image = head.image();
        if (image == null) {
            return NOTHING;
        }
        List<Lineage.Stretch> stretches =
                Lineage.of(new RootCache(repository), head.epoch(), end.position(), image)
                        .stretches();
        // A reboot that has stored nothing may have lost its election, and so counts for nothing.
        for (int i = stretches.size() - 1; i > 0; i--) {
            Lineage.Stretch stretch = stretches.get(i);
            if (stretch.end().lastObject() > 0) {
                return new Reach(stretch.epoch().generation(), 0, lastRecord(repository, stretch));
            } else if (Objects.requireNonNull(stretch.epoch().branch()).restored()) {
                return new Reach(stretch.epoch().generation(), 0, 0);
            }
        }
        Lineage.Stretch own = stretches.get(0);
        return new Reach(
                own.epoch().generation(),
                image.breaks(),
                image.until().isBefore(own.end())
                        ? Math.max(image.sequence(), lastRecord(repository, own))
                        : image.sequence());
    }

    public boolean isBefore(Reach other) {
        return compareTo(other) < 0;
    }

    @Override
    public int compareTo(Reach other) {
        return ORDER.compare(this, other);
    }

    private static long lastRecord(Repository repository, Lineage.Stretch stretch) {
        return new LogScanner(repository)
                .header(stretch.epoch().number(), stretch.end().lastObject())
                .map(LogObject.Header::sequence)
                .orElse(0L);
    }
}
