package ginja.it.sim;

import ginja.core.DamageException;
import ginja.core.store.ObjectStore;
import ginja.core.store.StoredObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;

/** What the store holds. Its own calls take no time and never fail. */
final class ModelBucket implements ObjectStore {
    private record Stored(byte[] bytes, Instant modified) {}

    private final NavigableMap<String, Stored> objects = new TreeMap<>();
    private final String name;
    private final Supplier<Instant> clock;

    ModelBucket(String name, Supplier<Instant> clock) {
        this.name = name;
        this.clock = clock;
    }

    @Override
    public String location() {
        return "model://" + name;
    }

    @Override
    public Optional<byte[]> get(String key) {
        Optional<byte[]> found = getRange(key, 0, MAX_OBJECT_BYTES + 1);
        if (found.isPresent() && found.get().length > MAX_OBJECT_BYTES) {
            throw new DamageException(key, "is larger than any object Ginja writes");
        }
        return found;
    }

    @Override
    public Optional<byte[]> getRange(String key, long offset, int length) {
        return Optional.ofNullable(objects.get(key))
                .map(Stored::bytes)
                .map(
                        bytes ->
                                Arrays.copyOfRange(
                                        bytes,
                                        (int) Math.min(offset, bytes.length),
                                        (int) Math.min(offset + length, bytes.length)));
    }

    @Override
    public boolean create(String key, byte[] bytes) {
        return objects.putIfAbsent(key, new Stored(bytes.clone(), clock.get())) == null;
    }

    @Override
    public void put(String key, byte[] bytes) {
        objects.put(key, new Stored(bytes.clone(), clock.get()));
    }

    @Override
    public List<StoredObject> list(String prefix, String startAfter, int limit) {
        boolean fromPrefix = prefix.compareTo(startAfter) > 0;
        List<StoredObject> listed = new ArrayList<>();
        for (Map.Entry<String, Stored> entry :
                objects.tailMap(fromPrefix ? prefix : startAfter, fromPrefix).entrySet()) {
            if (listed.size() == limit || !entry.getKey().startsWith(prefix)) {
                break;
            }
            listed.add(
                    new StoredObject(
                            entry.getKey(),
                            entry.getValue().bytes().length,
                            entry.getValue().modified()));
        }
        return listed;
    }

    @Override
    public void delete(List<String> keys) {
        keys.forEach(objects::remove);
    }

    @Override
    public void close() {}
}
