package ginja.core.store.http;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Tells that a file of credentials has been replaced, even by one with an older time. */
public record FileVersion(Map<String, Object> attributes) {
    public static final FileVersion ABSENT = new FileVersion(Map.of());

    public static FileVersion of(Path file) {
        // Most machines have no such file, and every request asks.
        if (!file.toFile().exists()) {
            return ABSENT;
        }
        try {
            return new FileVersion(Files.readAttributes(file, "unix:ino,size,ctime"));
        } catch (IOException gone) {
            return ABSENT;
        }
    }
}
