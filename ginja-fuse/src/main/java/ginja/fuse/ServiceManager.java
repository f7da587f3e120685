package ginja.fuse;

import java.lang.System.Logger;
import java.nio.charset.StandardCharsets;
import jnr.ffi.LibraryLoader;
import jnr.ffi.annotations.In;

/** Tells systemd how the mount is doing, by sd_notify(3). Silent if no service manager listens. */
public final class ServiceManager {
    private static final Logger LOG = System.getLogger(ServiceManager.class.getName());

    /** jnr-ffi can implement only a public interface. */
    public interface Calls {
        int sd_notify(int unsetEnvironment, @In byte[] state);
    }

    /** Loaded at its first use, so that Ginja needs it only under systemd. */
    private static final class Library {
        static final Calls CALLS =
                LibraryLoader.create(Calls.class).failImmediately().load("libsystemd.so.0");
    }

    private ServiceManager() {}

    /** Lets the units that are ordered after this one start. */
    public static void ready(String status) {
        send("READY=1\n" + statusLine(status));
    }

    /** Sets the line that {@code systemctl status} shows. */
    public static void status(String status) {
        send(statusLine(status));
    }

    /** A line break in a path would begin another assignment. */
    private static String statusLine(String status) {
        return "STATUS=" + status.replaceAll("\\p{Cntrl}", " ");
    }

    private static void send(String state) {
        if (System.getenv("NOTIFY_SOCKET") == null) {
            return;
        }
        try {
            int result =
                    Library.CALLS.sd_notify(0, (state + '\0').getBytes(StandardCharsets.UTF_8));
            if (result < 0) {
                warn(Errno.describe(-result));
            }
        } catch (LinkageError e) {
            warn("cannot load libsystemd");
        }
    }

    private static void warn(String why) {
        LOG.log(Logger.Level.WARNING, "cannot tell the service manager on NOTIFY_SOCKET: " + why);
    }
}
