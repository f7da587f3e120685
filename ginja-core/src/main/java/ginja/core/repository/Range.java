package ginja.core.repository;

import java.time.Instant;

/**
 * Instants that can all be restored, from the first to the last.
 *
 * @param epoch the one that holds the last of them
 * @param abandoned whether a recovery has left them behind, so that only that epoch leads there
 * @param open whether the range goes on until now
 */
public record Range(Instant from, Instant to, long epoch, boolean abandoned, boolean open) {
    @Override
    public String toString() {
        return "%s to %s%s".formatted(from, to, abandoned ? " with --epoch " + epoch : "");
    }
}
