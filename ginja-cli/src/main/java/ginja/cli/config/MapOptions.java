package ginja.cli.config;

import ginja.core.UsageException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;

/** Where a restore puts volumes and included paths. */
public final class MapOptions {
    @Option(
            names = "--map",
            paramLabel = "OLD=NEW",
            description =
                    "Restore the volumes and included paths at or below OLD to NEW, which must be empty or missing (default: inside the directory). May be repeated.")
    List<String> map = new ArrayList<>();

    public boolean isGiven() {
        return !map.isEmpty();
    }

    /** Both sides are absolute and normalized. */
    public Map<Path, Path> mappings() {
        Map<Path, Path> mappings = new LinkedHashMap<>();
        for (String typed : map) {
            String[] sides = typed.split("=", -1);
            if (sides.length > 2) {
                sides = typed.split("=(?=\\s*/)", -1);
            }
            if (sides.length != 2 || !sides[0].strip().startsWith("/") || sides[1].isBlank()) {
                throw new UsageException(
                        "--map %s is not OLD=NEW".formatted(typed),
                        "write both as absolute paths, with one = between them; restore --dry-run shows the old ones");
            }
            Path old = path(sides[0], typed);
            Path place = path(sides[1], typed);
            if (!mappings.computeIfAbsent(old, unused -> place).equals(place)) {
                throw new UsageException(
                        "--map gives %s two places".formatted(old), "remove one of them");
            }
        }
        return mappings;
    }

    private static Path path(String side, String typed) {
        try {
            if (side.strip().startsWith("~")) {
                throw new InvalidPathException(side, "the shell leaves a ~ after = as it is");
            }
            return Path.of(side.strip()).toAbsolutePath().normalize();
        } catch (InvalidPathException e) {
            throw new UsageException(
                    "--map %s has no usable path: %s".formatted(typed, e.getReason()),
                    "write it as an absolute path, in a UTF-8 locale if it is not ASCII");
        }
    }
}
