package ginja.core.disk;

import ginja.core.UsageException;
import java.util.Optional;

/** An absolute path as one name, under which the database's tree holds what lives there. */
public final class PlaceName {
    private static final int MAX_BYTES = 255;

    private PlaceName() {}

    public static RelativePath in(RelativePath folder, String place) {
        String name = place.replace("%", "%25").replace("/", "%2F");
        if (name.length() > MAX_BYTES) {
            throw new UsageException(
                    "the path %s is too long: it may have %d bytes, with three for each / and %%"
                            .formatted(RelativePath.display(place), MAX_BYTES),
                    "name a directory further up, or move it");
        }
        return folder.resolve(name);
    }

    /** Empty for a name that {@link #in} does not give. */
    public static Optional<String> placeOf(RelativePath path) {
        return Optional.of(path.name().replace("%2F", "/").replace("%25", "%"))
                .filter(PlaceName::isPlace);
    }

    /** Absolute, normalized, and not the root. */
    public static boolean isPlace(String raw) {
        return raw.length() > 1 && raw.startsWith("/") && RelativePath.isValid(raw.substring(1));
    }
}
