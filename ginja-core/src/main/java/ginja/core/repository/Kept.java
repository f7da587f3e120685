package ginja.core.repository;

import ginja.core.format.ImageId;
import ginja.core.format.Keys;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * What one root entry keeps: all that it and the entries back to {@code keptFrom} name, with the
 * log after that, and what each mark needs. No later entry keeps what this one has dropped.
 */
public final class Kept {
    /** Log objects of one epoch. The newest epoch's last is {@link Keys#MAX_LOG_OBJECT}. */
    public record Batches(long epoch, long first, long last) {}

    private final RootEntry head;
    private final Set<ImageId> images = new LinkedHashSet<>();

    /** By their first key. They neither overlap nor touch. */
    private final NavigableMap<String, Batches> log = new TreeMap<>();

    private Kept(RootEntry head) {
        this.head = head;
    }

    /** Throws if an entry is damaged, as nothing may then be taken for garbage. */
    public static Kept by(RootEntry head, RootCache roots) {
        Kept kept = new Kept(head);
        List<RootEntry> entries =
                roots.keptBy(
                        head,
                        damage -> {
                            throw damage;
                        });
        LogPosition end = LogPosition.after(head.epoch().number(), Keys.MAX_LOG_OBJECT);
        for (int i = entries.size() - 1; i >= 0; i--) {
            RootEntry entry = entries.get(i);
            kept.add(roots, entry, end);
            RootEntry.Branch branch = entry.epoch().branch();
            if (entry.index() == entry.epoch().number() && branch != null) {
                end = branch.sealedAt();
            }
        }
        for (RootEntry.Mark mark : head.retention().marks()) {
            kept.add(roots, roots.get(mark.entry()), mark.position());
        }
        return kept;
    }

    /** The images whose manifest and packs must exist. */
    public Set<ImageId> images() {
        return Collections.unmodifiableSet(images);
    }

    /** The log objects that must exist, as far as the newest epoch has got. */
    public List<Batches> log() {
        return List.copyOf(log.values());
    }

    /** Whether a collector may delete what the key holds, unless that is a seal. */
    public boolean hasDropped(String key) {
        Optional<ImageId> image = Keys.image(key);
        if (image.isPresent()) {
            return !images.contains(image.get()) && !mayYetBePublished(image.get());
        }
        return Keys.logObject(key).isPresent()
                && Keys.epoch(key).orElseThrow() <= head.epoch().number()
                && around(key).isEmpty();
    }

    /** Whether all is kept that leads from the image to a point. */
    public boolean holds(RootEntry.Image image, Lineage lineage) {
        return images.contains(image.id()) && lineage.stretches().stream().allMatch(this::holds);
    }

    /** A key up to which a listing that has come to this one would find nothing dropped. */
    String skipFrom(String key) {
        return Keys.image(key)
                .filter(image -> !hasDropped(key))
                .map(image -> Keys.imagePrefix(image) + "~")
                .or(() -> around(key).map(Kept::lastKey))
                .orElse(key);
    }

    private boolean holds(Lineage.Stretch stretch) {
        long last = stretch.end().lastObject();
        return last < stretch.from().object()
                || around(Keys.log(stretch.from().epoch(), stretch.from().object()))
                        .filter(objects -> objects.last() >= last)
                        .isPresent();
    }

    private boolean mayYetBePublished(ImageId image) {
        return image.epoch() >= head.epoch().number()
                && (head.image() == null || head.image().id().isBefore(image));
    }

    private Optional<Batches> around(String key) {
        return Optional.ofNullable(log.floorEntry(key))
                .map(Map.Entry::getValue)
                .filter(objects -> key.compareTo(lastKey(objects)) <= 0);
    }

    private void add(RootCache roots, RootEntry entry, LogPosition end) {
        RootEntry.Image image = entry.image();
        // Even behind a break, the epoch's log is kept: its first image will need it.
        if (image == null || image.id().epoch() != end.epoch()) {
            addLog(end.epoch(), 1, end.lastObject());
        }
        if (image != null) {
            images.addAll(image.chain().images());
            for (Lineage.Stretch stretch :
                    Lineage.of(roots, entry.epoch(), end, image).stretches()) {
                addLog(stretch.end().epoch(), stretch.from().object(), stretch.end().lastObject());
            }
        }
    }

    private void addLog(long epoch, long first, long last) {
        if (last < first) {
            return;
        }
        Batches merged = new Batches(epoch, first, last);
        Iterator<Batches> others =
                log.subMap(Keys.logPrefix(epoch), Keys.logPrefix(epoch) + "~").values().iterator();
        while (others.hasNext()) {
            Batches other = others.next();
            if (other.first() <= last + 1 && other.last() >= first - 1) {
                merged =
                        new Batches(
                                epoch,
                                Math.min(merged.first(), other.first()),
                                Math.max(merged.last(), other.last()));
                others.remove();
            }
        }
        log.put(Keys.log(epoch, merged.first()), merged);
    }

    private static String lastKey(Batches objects) {
        return Keys.log(objects.epoch(), objects.last());
    }
}
