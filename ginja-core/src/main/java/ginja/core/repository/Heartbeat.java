package ginja.core.repository;

import ginja.core.format.Keys;
import ginja.core.format.ObjectReader;
import java.util.Optional;

/**
 * A writer's sign of life, and the one object that is overwritten.
 *
 * @param last whether the mount has ended in good order, so that its silence means nothing
 */
public record Heartbeat(long generation, long count, boolean last) {
    public static Optional<Heartbeat> read(Repository repository) {
        return repository
                .store()
                .get(Keys.HEARTBEAT)
                .map(
                        bytes -> {
                            ObjectReader in = repository.reader(Keys.HEARTBEAT, bytes);
                            Heartbeat beat =
                                    new Heartbeat(in.getLong(), in.getLong(), in.getBoolean());
                            in.expectEnd();
                            return beat;
                        });
    }

    public void write(Repository repository) {
        repository
                .store()
                .replace(
                        Keys.HEARTBEAT,
                        repository
                                .writer(Keys.HEARTBEAT)
                                .putLong(generation)
                                .putLong(count)
                                .putBoolean(last)
                                .finish());
    }
}
