package ginja.core.log;

import ginja.core.format.LogPosition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A point in the mount's one sequence of records. Each store cuts that sequence into objects of its
 * own, so the point has another position in each.
 *
 * @param sequence grows with every record, and whenever a store's log begins
 * @param positions by store; null for one that had no log at the time
 */
public record LogPoint(long sequence, List<@Nullable LogPosition> positions) {
    public boolean isBefore(LogPoint other) {
        return sequence < other.sequence;
    }
}
