package ginja.fuse;

import static ginja.fuse.Libc.MEMORY;

import ginja.core.disk.Access;
import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import java.time.Instant;
import jnr.ffi.Struct;
import org.jspecify.annotations.Nullable;
import ru.serce.jnrfuse.struct.FileStat;
import ru.serce.jnrfuse.struct.Statvfs;
import ru.serce.jnrfuse.struct.Timespec;

/**
 * Reads and fills the structs of libfuse's callbacks in place. jnr-fuse's classes give the offsets
 * for this processor; an instance for each call would cost dozens of allocations.
 */
final class Structs {
    private static final FileStat STAT = new FileStat(jnr.ffi.Runtime.getSystemRuntime());
    private static final Statvfs STATVFS = new Statvfs(jnr.ffi.Runtime.getSystemRuntime());

    static final int STAT_BYTES = Struct.size(STAT);
    static final int TIMESPEC_BYTES = 16;

    private static final int BLOCK_BYTES = 4096;

    // struct fuse_file_info, whose bit fields jnr-fuse does not map.
    private static final int INFO_BITS = 20;
    private static final int INFO_HANDLE = 24;
    private static final int DIRECT_IO = 1;
    private static final int KEEP_CACHE = 1 << 1;

    private Structs() {}

    /** The struct must be zeroed: some fields are wider on x86-64 than the int put in them. */
    static void putStatus(long stat, FileStatus status) {
        MEMORY.putLong(stat + STAT.st_ino.offset(), status.inode());
        MEMORY.putInt(stat + STAT.st_mode.offset(), status.mode());
        MEMORY.putInt(stat + STAT.st_nlink.offset(), (int) status.links());
        MEMORY.putInt(stat + STAT.st_uid.offset(), status.owner().uid());
        MEMORY.putInt(stat + STAT.st_gid.offset(), status.owner().gid());
        MEMORY.putLong(stat + STAT.st_rdev.offset(), status.device());
        MEMORY.putLong(stat + STAT.st_size.offset(), status.sizeBytes());
        MEMORY.putInt(stat + STAT.st_blksize.offset(), BLOCK_BYTES);
        MEMORY.putLong(stat + STAT.st_blocks.offset(), status.blocks());
        putTime(stat, STAT.st_atim, status.accessed());
        putTime(stat, STAT.st_mtim, status.modified());
        putTime(stat, STAT.st_ctim, status.changed());
    }

    private static void putTime(long stat, Timespec field, Instant time) {
        MEMORY.putLong(stat + field.tv_sec.offset(), time.getEpochSecond());
        MEMORY.putLong(stat + field.tv_nsec.offset(), time.getNano());
    }

    static void putSpace(long statvfs, Disk.Space space) {
        MEMORY.putLong(statvfs + STATVFS.f_bsize.offset(), space.blockBytes());
        MEMORY.putLong(statvfs + STATVFS.f_frsize.offset(), space.blockBytes());
        MEMORY.putLong(statvfs + STATVFS.f_blocks.offset(), space.blocks());
        MEMORY.putLong(statvfs + STATVFS.f_bfree.offset(), space.freeBlocks());
        MEMORY.putLong(statvfs + STATVFS.f_bavail.offset(), space.availableBlocks());
        MEMORY.putLong(statvfs + STATVFS.f_files.offset(), space.inodes());
        MEMORY.putLong(statvfs + STATVFS.f_ffree.offset(), space.freeInodes());
        MEMORY.putLong(statvfs + STATVFS.f_namemax.offset(), space.maxNameBytes());
    }

    /** Null if the time is to stay as it is. */
    static @Nullable Instant time(long timespec) {
        long nanos = MEMORY.getLong(timespec + Long.BYTES);
        if (nanos == Libc.UTIME_OMIT) {
            return null;
        }
        return nanos == Libc.UTIME_NOW
                ? Instant.now()
                : Statx.instant(MEMORY.getLong(timespec), nanos);
    }

    /** The kernel itself deals with O_APPEND, O_TRUNC and O_DIRECT. */
    static Access access(long fileInfo) {
        return switch (MEMORY.getInt(fileInfo) & Libc.O_ACCMODE) {
            case Libc.O_RDONLY -> Access.READ;
            case Libc.O_WRONLY -> Access.WRITE;
            default -> Access.READ_WRITE;
        };
    }

    static long handle(long fileInfo) {
        return MEMORY.getLong(fileInfo + INFO_HANDLE);
    }

    static void putHandle(long fileInfo, long id) {
        MEMORY.putLong(fileInfo + INFO_HANDLE, id);
    }

    static void bypassCache(long fileInfo) {
        MEMORY.putInt(fileInfo + INFO_BITS, MEMORY.getInt(fileInfo + INFO_BITS) | DIRECT_IO);
    }

    static void keepCache(long fileInfo) {
        MEMORY.putInt(fileInfo + INFO_BITS, MEMORY.getInt(fileInfo + INFO_BITS) | KEEP_CACHE);
    }
}
