package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import ginja.core.image.Imager;
import ginja.core.platform.Platform;
import ginja.core.repository.MarkName;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Adds and removes the named points of one store.
 *
 * @param answered whether the user has heard that other stores have the mark
 */
record Marks(Platform platform, Link link, BooleanSupplier answered) {
    private static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

    /** Marks the end of the log, once that is in the store. */
    RootEntry.Mark add(String name) {
        List<RootEntry.Mark> marks = new ArrayList<>();
        link.roots.changeMarks(
                head -> {
                    requireRoom(head.retention(), name);
                    // Taken while no image can be added, so that the head's image comes before it.
                    LogPosition position = link.log.positionOf(link.log.end());
                    Instant time = platform.now();
                    if (answered.getAsBoolean()) {
                        throw new GinjaException("the moment to mark has passed", "mark again");
                    }
                    Imager.Broken broken = link.imager.figures().broken();
                    if (broken != null) {
                        throw new GinjaException(
                                "the store cannot restore this moment: " + broken.reason(),
                                "mark it again once status says protected");
                    }
                    link.log.awaitConfirmed(position, FOREVER);
                    marks.addAll(head.retention().marks());
                    marks.add(new RootEntry.Mark(name, time, head.index() + 1, position));
                    return List.copyOf(marks);
                });
        return marks.get(marks.size() - 1);
    }

    boolean has(String name) {
        return link.roots.head().retention().mark(name).isPresent();
    }

    RootEntry.Mark remove(String name) {
        List<RootEntry.Mark> removed = new ArrayList<>();
        link.roots.changeMarks(
                head -> {
                    removed.add(
                            head.retention()
                                    .mark(name)
                                    .orElseThrow(
                                            () ->
                                                    new GinjaException(
                                                            "there is no mark called '%s'"
                                                                    .formatted(name),
                                                            MarkName.choices(head.retention()))));
                    return head.retention().marks().stream()
                            .filter(mark -> !removed.contains(mark))
                            .toList();
                });
        return removed.get(0);
    }

    private static void requireRoom(RootEntry.Retention retention, String name) {
        retention
                .mark(name)
                .ifPresent(
                        mark -> {
                            throw new GinjaException(
                                    "the mark '%s' exists already, at %s"
                                            .formatted(mark.name(), mark.time()),
                                    "choose another name, or remove that one with ginja mark --remove");
                        });
        if (retention.marks().size() >= RootEntry.Retention.MAX_MARKS) {
            throw new GinjaException(
                    "the store has %d marks, which is the limit"
                            .formatted(retention.marks().size()),
                    "remove some with ginja mark --remove");
        }
    }
}
