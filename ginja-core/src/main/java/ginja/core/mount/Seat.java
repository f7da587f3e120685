package ginja.core.mount;

import ginja.core.format.RootEntry;
import ginja.core.image.ImageBuilder;
import ginja.core.repository.Repository;

/**
 * A store in which a mount has begun an epoch.
 *
 * @param parent what the first image builds on
 * @param clean whether that image holds the files just as they are
 */
record Seat(Repository repository, RootEntry entry, ImageBuilder.Parent parent, boolean clean) {
    /** For files that may differ from the store's newest image in any page. */
    static Seat behind(Repository repository, RootEntry entry) {
        return new Seat(repository, entry, parentOf(entry, false), false);
    }

    /** For files that differ from it only in their dirty pages. */
    static Seat exact(Repository repository, RootEntry entry, boolean clean) {
        return new Seat(repository, entry, parentOf(entry, true), clean);
    }

    Seat buildingOn(ImageBuilder.Parent changed) {
        return new Seat(repository, entry, changed, false);
    }

    private static ImageBuilder.Parent parentOf(RootEntry entry, boolean exact) {
        return new ImageBuilder.Parent(entry.image() == null ? null : entry.image().id(), exact);
    }
}
