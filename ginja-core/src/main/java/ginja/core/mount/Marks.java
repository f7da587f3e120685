package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import ginja.core.image.Imager;
import ginja.core.log.LogWriter;
import ginja.core.platform.Platform;
import ginja.core.repository.MarkName;
import ginja.core.repository.RootWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Adds and removes the named points of a mount's repository. */
record Marks(Platform platform, RootWriter roots, LogWriter log, Imager imager) {
    private static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

    /** Marks the end of the log, once that is in the store. */
    RootEntry.Mark add(String name) {
        List<RootEntry.Mark> marks = new ArrayList<>();
        roots.changeMarks(
                head -> {
                    requireRoom(head.retention(), name);
                    // Taken while no image can be added, so that the head's image comes before it.
                    LogPosition position = log.end();
                    Instant time = platform.now();
                    String broken = imager.figures().breakReason();
                    if (broken != null) {
                        throw new GinjaException(
                                "the store cannot restore this moment: " + broken,
                                "mark it again once status says protected");
                    }
                    log.awaitConfirmed(position, FOREVER);
                    marks.addAll(head.retention().marks());
                    marks.add(new RootEntry.Mark(name, time, head.index() + 1, position));
                    return List.copyOf(marks);
                });
        return marks.get(marks.size() - 1);
    }

    RootEntry.Mark remove(String name) {
        List<RootEntry.Mark> removed = new ArrayList<>();
        roots.changeMarks(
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
