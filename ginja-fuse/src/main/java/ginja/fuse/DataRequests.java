package ginja.fuse;

import java.nio.ByteBuffer;

/**
 * Serves reads, writes and syncs, which are nearly all requests. They name a handle and no path, so
 * they need nothing of libfuse, and are spared its two calls back into Java.
 */
final class DataRequests {
    // fuse_read_in and fuse_write_in, whose start fuse_fsync_in shares.
    private static final int HANDLE = 0;
    private static final int OFFSET = 8;
    private static final int SYNC_FLAGS = 8;
    private static final int SIZE = 16;
    private static final int OPEN_FLAGS = 32;
    private static final int DATA = 40;
    private static final int DATA_ONLY = 1;
    private static final int WRITE_OUT_BYTES = 8;

    private DataRequests() {}

    static boolean serves(Request request) {
        int opcode = request.opcode();
        return opcode == Request.WRITE || opcode == Request.FSYNC || opcode == Request.READ;
    }

    /** Leaves the reply's body in the request's buffer, and returns its length. */
    static int serve(Request request, PassThrough target) {
        ByteBuffer in = request.body();
        long handle = in.getLong(HANDLE);
        if (request.opcode() == Request.FSYNC) {
            target.fsync(handle, (in.getInt(SYNC_FLAGS) & DATA_ONLY) != 0);
            return 0;
        }
        long offset = in.getLong(OFFSET);
        int size = in.getInt(SIZE);
        if (request.opcode() == Request.READ) {
            return target.read(handle, request.replyBody().slice(0, size), offset);
        }
        int written = target.write(handle, in.slice(DATA, size), offset, in.getInt(OPEN_FLAGS));
        request.replyBody().putLong(0, 0).putInt(0, written);
        return WRITE_OUT_BYTES;
    }
}
