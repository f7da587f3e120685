package ginja.cli.cost;

import ginja.core.format.Pages;
import ginja.core.format.RootEntry;
import ginja.core.log.LogWriter;
import ginja.core.mount.StoreHealth;
import ginja.core.store.RetryingStore;
import ginja.cost.Measurement;
import ginja.cost.Part;
import ginja.cost.Units;
import ginja.cost.Usage;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Follows what one epoch sends to one store, from a first reading on. */
final class StoreMeter {
    /** A mount's counters at one moment. */
    record Reading(long nanos, long commits, StoreHealth.Epoch epoch, RetryingStore.Usage usage) {
        RootEntry head() {
            return epoch.images().head();
        }
    }

    private final Reading first;
    private Reading last;
    private long commitsAtImage;
    private long imageStoredBytes;
    private Measurement.Volume dump = Measurement.Volume.NONE;
    private Measurement.Volume logShipped = Measurement.Volume.NONE;
    private Measurement.Images images = Measurement.Images.NONE;
    private Measurement.Log log = Measurement.NONE.log();

    StoreMeter(Reading first) {
        this.first = first;
        this.last = first;
        this.commitsAtImage = first.commits();
        noteDump(first.head().image());
    }

    /** A store that was away gets a new epoch, whose counters start again. */
    boolean follows(Reading reading) {
        return reading.head().epoch().number() == first.head().epoch().number();
    }

    void add(Reading reading) {
        if (reading.nanos() - last.nanos() <= 0) {
            return;
        }
        RootEntry.Image image = reading.head().image();
        if (image != null && !Objects.equals(image, last.head().image())) {
            long commits = reading.commits() - commitsAtImage;
            images =
                    images.with(image.dump(), image.pages(), image.storedBytes(), (double) commits);
            commitsAtImage = reading.commits();
            imageStoredBytes += image.storedBytes();
            noteDump(image);
        }
        last = reading;
        LogWriter.Figures from = first.epoch().log();
        LogWriter.Figures to = reading.epoch().log();
        double bytes = (double) (to.totalBytes() - from.totalBytes());
        // Bytes that are still queued, and the packs of an image under way, would skew the ratio.
        if (!reading.epoch().images().running()
                && to.confirmedObjects() > from.confirmedObjects()) {
            long shipped =
                    to.totalBytes()
                            - to.unconfirmedBytes()
                            - (from.totalBytes() - from.unconfirmedBytes());
            long sent = reading.usage().bytesUploaded() - first.usage().bytesUploaded();
            logShipped =
                    new Measurement.Volume((double) shipped, (double) (sent - imageStoredBytes));
        }
        log =
                new Measurement.Log(
                        (double) (reading.commits() - first.commits()),
                        (double) (to.confirmedObjects() - from.confirmedObjects()),
                        new Measurement.Volume(
                                bytes,
                                logShipped.compression().stream()
                                        .map(ratio -> bytes / ratio)
                                        .sum()));
    }

    RootEntry head() {
        return last.head();
    }

    double seconds() {
        return (last.nanos() - first.nanos()) / 1e9;
    }

    Measurement measurement(double sizeBytes) {
        return new Measurement(seconds(), sizeBytes, dump, log, images);
    }

    Usage.Requests requestsAMonth() {
        double scale = seconds() == 0 ? 0 : Units.MONTH_SECONDS / seconds();
        RetryingStore.Usage from = first.usage();
        RetryingStore.Usage to = last.usage();
        return new Usage.Requests(
                Part.REQUESTS,
                scale * (to.writes() - from.writes()),
                scale * (to.lists() - from.lists()),
                scale * (to.reads() - from.reads()),
                scale * (to.deletes() - from.deletes()));
    }

    private void noteDump(RootEntry.@Nullable Image image) {
        if (image != null && image.dump()) {
            dump =
                    new Measurement.Volume(
                            (double) image.pages() * Pages.BYTES, (double) image.storedBytes());
        }
    }
}
