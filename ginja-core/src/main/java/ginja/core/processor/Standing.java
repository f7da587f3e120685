package ginja.core.processor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the database is doing, as far as protection goes.
 *
 * @param obstacle why no image could be used now, and what to do; null if one could
 * @param hazards what voids the promise at present, each with its remedy
 * @param warnings what narrows the promise, or could not be checked
 */
public record Standing(
        Activity activity, @Nullable String obstacle, List<String> hazards, List<String> warnings) {
    public static final Standing STOPPED = new Standing(Activity.STOPPED, null, List.of());

    public Standing(Activity activity, @Nullable String obstacle, List<String> hazards) {
        this(activity, obstacle, hazards, List.of());
    }

    public enum Activity {
        STOPPED,
        /** Tools are changing the files with no server, so an image would soon be outdated. */
        MAINTENANCE,
        RUNNING
    }
}
