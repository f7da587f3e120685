package ginja.fuse;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Closure;
import com.kenai.jffi.ClosureManager;
import com.kenai.jffi.Type;
import ginja.core.disk.DiskException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

/** Turns Java functions into C function pointers that return minus the errno on any failure. */
final class Callbacks implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(Callbacks.class.getName());

    /** The kernel rejects a reply with a higher errno, and its caller would wait for ever. */
    private static final int MAX_ERRNO = 511;

    private final List<Closure.Handle> handles = new ArrayList<>();

    /**
     * The C signature of a function that returns an int. Every argument travels in a 64-bit
     * register, so only their number matters.
     */
    static CallContext signature(int arguments) {
        Type[] types = new Type[arguments];
        Arrays.fill(types, Type.SINT64);
        return CallContext.getCallContext(Type.SINT32, types, CallingConvention.DEFAULT, false);
    }

    long pointerTo(int arguments, ToIntFunction<Closure.Buffer> function) {
        Closure closure =
                call -> {
                    // Set first, so that not even a failure to log can look like success.
                    call.setIntReturn(-DiskException.EIO);
                    call.setIntReturn(outcome(() -> function.applyAsInt(call)));
                };
        Closure.Handle handle =
                ClosureManager.getInstance().newClosure(closure, signature(arguments));
        handles.add(handle);
        return handle.getAddress();
    }

    /** The result, or minus the errno. */
    static int outcome(IntSupplier operation) {
        try {
            return operation.getAsInt();
        } catch (Throwable e) {
            if (e instanceof DiskException known && isValid(known.errno())) {
                return -known.errno();
            }
            LOG.log(Level.ERROR, "a file operation failed, and its caller gets EIO", e);
            return -DiskException.EIO;
        }
    }

    /** After one ENOSYS from fsync, the kernel would report every later sync as done. */
    private static boolean isValid(int errno) {
        return errno > 0 && errno <= MAX_ERRNO && errno != Errno.ENOSYS;
    }

    @Override
    public void close() {
        handles.forEach(Closure.Handle::dispose);
        handles.clear();
    }
}
