package ginja.cli.metrics;

import ginja.core.image.Imager;
import ginja.core.log.LogWriter;
import ginja.core.mount.Housekeeper;
import ginja.core.store.RetryingStore;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One of a mount's stores at one moment.
 *
 * @param writer null while the mount is not this store's writer
 */
public record StoreFigures(
        String location, RetryingStore.Usage usage, Duration longestWait, @Nullable Writer writer) {

    public record Writer(
            LogWriter.Figures log, Imager.Figures images, Housekeeper.Figures collection) {}

    static StoreFigures of(RetryingStore store, @Nullable Writer writer) {
        return new StoreFigures(store.location(), store.usage(), store.longestWait(), writer);
    }
}
