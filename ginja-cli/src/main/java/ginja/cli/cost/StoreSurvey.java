package ginja.cli.cost;

import ginja.cli.output.Text;
import ginja.core.GinjaException;
import ginja.core.disk.FileType;
import ginja.core.format.ImageId;
import ginja.core.format.Keys;
import ginja.core.format.LogObject;
import ginja.core.format.LogRecord;
import ginja.core.format.Manifest;
import ginja.core.format.ObjectReader;
import ginja.core.format.Pages;
import ginja.core.format.RootEntry;
import ginja.core.repository.Catalog;
import ginja.core.repository.Repository;
import ginja.core.repository.Rereading;
import ginja.core.repository.RootChain;
import ginja.core.store.StoredObject;
import ginja.cost.Measurement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Measures a database from its store, from the oldest image of the retention window to the last
 * write. It lists every object, and reads a sample of the log.
 */
final class StoreSurvey {
    private static final int SAMPLED_OBJECTS = 500;
    private static final long SAMPLED_BYTES = 200_000_000;

    /** The commit queue counts a record as its bytes and this, and cuts batches by that count. */
    private static final int RECORD_OVERHEAD_BYTES = 200;

    private final Repository repository;
    private final List<RootEntry.Image> images;
    private final RootEntry.Image oldest;
    private final RootEntry.Image newest;
    private final ImageId dump;
    private final List<StoredObject> sample = new ArrayList<>();

    /** The stored bytes of log after each image, by the last key that is not wholly after it. */
    private final NavigableMap<String, Long> logAfter = new TreeMap<>();

    /** The same store gives the same figures. */
    private final Random random = new Random(0);

    private Instant began = Instant.MAX;
    private Instant ended = Instant.MIN;
    private long dumpStoredBytes;
    private long logObjects;
    private long logStoredBytes;
    private long sampledCommits;
    private long sampledBytes;
    private long sampledStoredBytes;

    private StoreSurvey(Repository repository, List<RootEntry.Image> images) {
        this.repository = repository;
        this.images = images;
        this.oldest = images.get(0);
        this.newest = images.get(images.size() - 1);
        this.dump = newest.chain().images().get(0);
        images.forEach(image -> logAfter.put(keyBefore(image), 0L));
    }

    static Observation of(Repository repository) {
        return Rereading.run(
                repository, new RootChain(repository).newest(), head -> of(repository, head));
    }

    private static Observation of(Repository repository, RootEntry head) {
        Catalog catalog = Catalog.of(repository, head);
        List<RootEntry.Image> images =
                catalog.entries().stream()
                        .flatMap(entry -> Stream.ofNullable(entry.image()))
                        .distinct()
                        .toList();
        if (!catalog.damage().isEmpty()) {
            throw catalog.damage().get(0);
        }
        if (images.isEmpty()) {
            throw new GinjaException(
                    repository.store().location() + " has no image to measure yet",
                    "wait for the boot to end");
        }
        StoreSurvey survey = new StoreSurvey(repository, images);
        Measurement measurement = survey.measure();
        double between =
                secondsBetween(survey.oldest.completed(), survey.newest.completed())
                        / Math.max(1, images.size() - 1);
        return new Observation(
                measurement,
                Observation.checkpointSeconds(head.processor(), null),
                Text.seconds(head.retention().window()),
                // Two images may be no more than a boot and an unmount.
                images.size() > 2 ? Double.valueOf(Math.rint(between)) : null);
    }

    /** The bytes of the pages that a dump would hold. */
    private static double databaseBytes(Manifest manifest) {
        return manifest.entries().stream()
                .filter(entry -> entry.inode().type() == FileType.FILE && !entry.attached())
                .collect(
                        Collectors.toMap(
                                entry -> entry.inode().id(),
                                entry -> Pages.count(entry.sizeBytes()),
                                Math::max))
                .values()
                .stream()
                .mapToDouble(pages -> (double) pages * Pages.BYTES)
                .sum();
    }

    private Measurement measure() {
        double size = databaseBytes(repository.manifest(newest.id()));
        double dumpBytes = (double) repository.manifest(dump).chainPages() * Pages.BYTES;
        repository.store().scan("0", "").forEach(this::note);
        readSample();
        double scale = sampledStoredBytes == 0 ? 0 : (double) logStoredBytes / sampledStoredBytes;
        double commits =
                sample.isEmpty() ? 0 : (double) sampledCommits * logObjects / sample.size();
        Measurement.Images made = Measurement.Images.NONE;
        for (int i = 1; i < images.size(); i++) {
            RootEntry.Image image = images.get(i);
            long bytes =
                    Objects.requireNonNullElse(logAfter.remove(keyBefore(images.get(i - 1))), 0L);
            double share = (double) bytes / Math.max(1, logStoredBytes);
            made = made.with(image.dump(), image.pages(), image.storedBytes(), commits * share);
        }
        return new Measurement(
                secondsBetween(began, ended),
                size,
                new Measurement.Volume(dumpBytes, (double) dumpStoredBytes),
                new Measurement.Log(
                        commits,
                        (double) logObjects,
                        new Measurement.Volume(sampledBytes * scale, (double) logStoredBytes)),
                made);
    }

    private void note(StoredObject object) {
        String key = object.key();
        if (Keys.image(key).filter(dump::equals).isPresent()) {
            dumpStoredBytes += object.sizeBytes();
        }
        // The log lists after the images, so its time wins where both are there.
        if (key.equals(Keys.manifest(oldest.id())) || key.equals(keyBefore(oldest))) {
            began = object.modified();
        }
        if (key.equals(Keys.manifest(newest.id()))) {
            ended = Collections.max(List.of(ended, object.modified()));
        }
        if (Keys.logObject(key).isPresent()
                && object.sizeBytes() > LogObject.MAX_SEAL_BYTES
                && key.compareTo(logAfter.firstKey()) > 0) {
            noteBatch(object);
        }
    }

    private void noteBatch(StoredObject batch) {
        logObjects++;
        logStoredBytes += batch.sizeBytes();
        logAfter.merge(
                Objects.requireNonNull(logAfter.lowerKey(batch.key())),
                batch.sizeBytes(),
                Long::sum);
        ended = Collections.max(List.of(ended, batch.modified()));
        // Reservoir sampling: every batch so far is equally likely to be held.
        long place = random.nextLong(logObjects);
        if (sample.size() < SAMPLED_OBJECTS) {
            sample.add(batch);
        } else if (place < SAMPLED_OBJECTS) {
            sample.set((int) place, batch);
        }
    }

    /** An image holds what changed up to here, however long it then took to make. */
    private static String keyBefore(RootEntry.Image image) {
        return Keys.log(image.from().epoch(), image.from().lastObject());
    }

    /** Leaves in the sample only what it has read. */
    private void readSample() {
        Collections.shuffle(sample, random);
        int read = 0;
        while (read < sample.size() && sampledStoredBytes < SAMPLED_BYTES) {
            StoredObject batch = sample.get(read++);
            ObjectReader reader = repository.read(batch.key());
            if (LogObject.readHeader(reader).isPresent()) {
                LogObject.readEntries(reader, (number, entry) -> count(entry.record()));
            }
            sampledStoredBytes += batch.sizeBytes();
        }
        sample.subList(read, sample.size()).clear();
    }

    private void count(LogRecord record) {
        sampledBytes += RECORD_OVERHEAD_BYTES;
        if (record instanceof LogRecord.Commit commit) {
            sampledCommits += commit.count();
        } else if (record instanceof LogRecord.JournalWrite write) {
            sampledBytes += write.bytes().length;
        } else if (record instanceof LogRecord.Write write) {
            sampledBytes += write.bytes().length;
        } else if (record instanceof LogRecord.Patch patch) {
            sampledBytes += patch.delta().length;
        }
    }

    private static double secondsBetween(Instant start, Instant end) {
        return start.isBefore(end) ? Text.seconds(Duration.between(start, end)) : 0;
    }
}
