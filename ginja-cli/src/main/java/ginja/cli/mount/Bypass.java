package ginja.cli.mount;

import ginja.core.GinjaException;
import ginja.core.disk.DiskException;
import ginja.fuse.FuseMount;
import ginja.fuse.RawNames;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.util.List;

/** In another mount namespace, a link may lead to the bare directory beneath a volume's mount. */
final class Bypass {
    private static final Logger LOG = System.getLogger(Bypass.class.getName());

    private Bypass() {}

    /** Checks the process whose request is being served, for a link to {@code target}. */
    static void requireNone(FuseMount mount, Path place, String target) {
        if (mount.mountpointsOfCaller()
                .filter(seen -> !leadsInto(seen, place, target))
                .isPresent()) {
            throw new GinjaException(
                    "the database runs in a mount namespace that lacks the mount at %s, so its writes there would go unseen"
                            .formatted(place),
                    "start its container after the mount, or bind that directory with rslave propagation");
        }
    }

    /** The server gets only an errno, so the reason goes to the log. */
    static void refuseServer(FuseMount mount, Path place, String target) {
        try {
            requireNone(mount, place, target);
        } catch (GinjaException e) {
            LOG.log(
                    Logger.Level.ERROR,
                    "refused to let a server start: %s; %s".formatted(e.problem(), e.remedy()));
            throw new DiskException(DiskException.EXDEV, e.problem());
        }
    }

    /** Where a relative link leads depends on where the caller has the data directory. */
    private static boolean leadsInto(List<Path> mountpoints, Path place, String target) {
        return target.startsWith("/")
                ? mountpoints.contains(place)
                        || mountpoints.contains(
                                RawNames.toPath(target.replaceAll("/+", "/")).normalize())
                : !mountpoints.isEmpty();
    }
}
