package ginja.fuse;

import static ginja.fuse.Libc.MEMORY;

import ginja.core.disk.FileType;

/** libfuse's reply on its way to the kernel: an array of iovecs, the header and then any body. */
record Reply(long vectors) {
    private static final int VECTOR_BYTES = 16;
    private static final int ERROR = 4;

    /** Where a body has the attributes, and for how many seconds they are valid. */
    enum Layout {
        ENTRY(40, 24),
        ATTRIBUTES(16, 0);

        private final int attributes;
        private final int validSeconds;

        Layout(int attributes, int validSeconds) {
            this.attributes = attributes;
            this.validSeconds = validSeconds;
        }
    }

    private static final int ENTRY_VALID_SECONDS = 16;
    private static final int MODE = 60;
    private static final int LINKS = 64;

    int errno() {
        return -MEMORY.getInt(header() + ERROR);
    }

    void setErrno(int errno) {
        MEMORY.putInt(header() + ERROR, -errno);
    }

    /** Of an entry. */
    long node() {
        return MEMORY.getLong(body());
    }

    long inode(Layout layout) {
        return MEMORY.getLong(body() + layout.attributes);
    }

    boolean isDirectory(Layout layout) {
        return FileType.ofMode(MEMORY.getInt(body() + layout.attributes + MODE))
                == FileType.DIRECTORY;
    }

    int links(Layout layout) {
        return MEMORY.getInt(body() + layout.attributes + LINKS);
    }

    void forbidCachingAttributes(Layout layout) {
        MEMORY.putLong(body() + layout.validSeconds, 0);
    }

    void forbidCachingEntry() {
        MEMORY.putLong(body() + ENTRY_VALID_SECONDS, 0);
        forbidCachingAttributes(Layout.ENTRY);
    }

    private long header() {
        return MEMORY.getLong(vectors);
    }

    private long body() {
        return MEMORY.getLong(vectors + VECTOR_BYTES);
    }
}
