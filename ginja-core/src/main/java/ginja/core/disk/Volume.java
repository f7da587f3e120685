package ginja.core.disk;

/**
 * A further directory of the same database.
 *
 * @param path where its files are in the database's one tree: in place of the link that leads to
 *     it, or else in {@link DataDirectory#VOLUMES}
 * @param place the absolute path under which the engine sees it, one byte in each char
 */
public record Volume(RelativePath path, String place, Disk disk) {
    /** Whether the data directory has a link at that path. */
    public static boolean isLinked(RelativePath path) {
        return !path.isIn(DataDirectory.VOLUMES);
    }
}
