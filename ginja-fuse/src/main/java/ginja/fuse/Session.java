package ginja.fuse;

import ginja.core.disk.DiskException;
import java.util.List;
import java.util.function.Supplier;

/**
 * One instance of libfuse 2, which turns the kernel's requests into calls with paths. Requests and
 * replies pass through here, where what the path API gets wrong is put right.
 */
final class Session implements AutoCloseable {
    private static final String OPTIONS =
            String.join(
                    ",",
                    "use_ino",
                    // Else libfuse renames an open file to .fuse_hidden instead of removing it.
                    "hard_remove",
                    "big_writes",
                    "max_write=" + Request.MAX_WRITE_BYTES,
                    // Else twelve blocked writes of mapped pages would stop all read-ahead.
                    "max_background=1024",
                    "attr_timeout=3600",
                    "entry_timeout=3600",
                    "negative_timeout=3600");

    private final Libfuse library;
    private final Descriptor connection;
    private final OpenFiles files;
    private final HardLinks links;
    private final Supplier<PassThrough> target;

    private final Arena arena = new Arena();
    private final Callbacks callbacks = new Callbacks();
    private final long channel;
    private final long fuse;
    private final long session;

    Session(
            Libfuse library,
            Descriptor connection,
            OpenFiles files,
            HardLinks links,
            Supplier<PassThrough> target) {
        this.library = library;
        this.connection = connection;
        this.files = files;
        this.links = links;
        this.target = target;
        long send = callbacks.pointerTo(3, call -> send(call.getLong(1), call.getInt(2)));
        channel = library.newChannel(arena.longs(0, send, 0), Request.CAPACITY_BYTES);
        List<String> argv = List.of("ginja", "-o", OPTIONS);
        long arguments = arena.longs(argv.size(), arena.strings(argv), 0);
        long operations = OperationTable.build(arena, callbacks, target);
        fuse = library.newFuse(channel, arguments, operations, OperationTable.BYTES);
        session = library.sessionOf(fuse);
    }

    void process(Request request) {
        if (request.opcode() == Request.INTERRUPT) {
            // As on a local disk, a signal does not cut a write or a sync short.
            return;
        }
        if (DataRequests.serves(request)) {
            int outcome = -DiskException.EIO;
            try {
                outcome = Callbacks.outcome(() -> DataRequests.serve(request, target.get()));
            } finally {
                request.reply(connection, outcome);
            }
            return;
        }
        // fstat comes without its handle, and libfuse has no path for a file that is unlinked.
        OpenFiles.Handle lent =
                request.isGetattrWithoutHandle() ? files.borrow(request.node()) : null;
        if (lent != null) {
            request.setGetattrHandle(lent.id);
        }
        library.process(session, request.address(), request.length(), channel);
        if (lent != null) {
            lent.giveBack();
        }
    }

    private int send(long vectors, int count) {
        if (vectors == 0) {
            return 0;
        }
        long written;
        try {
            amend(Request.current(), new Reply(vectors));
        } finally {
            // Without a reply, the caller could not even be killed.
            written = connection.call(fd -> Libc.C.writev(fd, vectors, count));
        }
        return (int) Math.min(0, written);
    }

    private void amend(Request request, Reply reply) {
        if (reply.errno() == 0) {
            noteSuccess(request, reply);
            if (!files.caching) {
                forbidCaching(request, reply);
            }
        } else if (reply.errno() == DiskException.ENOENT && hasLostItsName(request)) {
            // A rename may have replaced the file. ESTALE makes the kernel look the name up again.
            reply.setErrno(Errno.ESTALE);
        }
    }

    private void noteSuccess(Request request, Reply reply) {
        switch (request.opcode()) {
            case Request.LOOKUP -> links.inspect(reply, Reply.Layout.ENTRY);
            case Request.GETATTR, Request.SETATTR -> links.inspect(reply, Reply.Layout.ATTRIBUTES);
            case Request.LINK -> {
                links.inspect(reply, Reply.Layout.ENTRY);
                links.linked(request.linkedNode());
            }
            case Request.CREATE -> {
                OpenFiles.Handle created = request.created();
                if (created != null) {
                    files.bind(created, reply.node());
                }
            }
            default -> {}
        }
    }

    private static void forbidCaching(Request request, Reply reply) {
        switch (request.opcode()) {
            case Request.LOOKUP,
                    Request.SYMLINK,
                    Request.MKNOD,
                    Request.MKDIR,
                    Request.LINK,
                    Request.CREATE ->
                    reply.forbidCachingEntry();
            case Request.GETATTR, Request.SETATTR ->
                    reply.forbidCachingAttributes(Reply.Layout.ATTRIBUTES);
            default -> {}
        }
    }

    private static boolean hasLostItsName(Request request) {
        return switch (request.opcode()) {
            case Request.GETATTR,
                    Request.SETATTR,
                    Request.READLINK,
                    Request.OPEN,
                    Request.OPENDIR ->
                    !request.reachedCallback();
            default -> false;
        };
    }

    /** Only once no thread is in {@link #process}. */
    @Override
    public void close() {
        library.destroy(fuse);
        callbacks.close();
        arena.close();
    }
}
