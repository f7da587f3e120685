package ginja.processors.postgres;

import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import ginja.core.disk.FileType;
import ginja.core.disk.RelativePath;
import ginja.core.format.Pages;
import ginja.core.processor.ImagePlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A checkpoint, with the few files that must match it, copied before the server went on. */
record Checkpoint(ControlFile control, FileStatus controlStatus, List<Copy> copies) {
    private static final int CHUNK_BYTES = 1 << 20;

    /** The first bytes of a file, or all of them. */
    record Copy(RelativePath path, FileStatus status, byte[] bytes) {}

    /**
     * Empty if someone has removed the redo point's segment, so that no restore could start here.
     */
    static Optional<Checkpoint> capture(Disk disk, ControlFile control) {
        if (reader(disk, control).page(control.wal().segmentStart(control.redo())) == null) {
            return Optional.empty();
        }
        List<Copy> copies = new ArrayList<>();
        // A two-phase file of a later checkpoint would make recovery drop its transaction.
        TwoPhaseFiles.list(disk).forEach(path -> copy(disk, path, Integer.MAX_VALUE, copies));
        copy(disk, Layout.ORIGINS, Integer.MAX_VALUE, copies);
        disk.list(Layout.WAL).stream()
                .filter(Timelines::isHistory)
                .filter(path -> Wal.timelineOf(path) <= control.timeline())
                .forEach(path -> copy(disk, path, Integer.MAX_VALUE, copies));
        // Recovery checks the header of a segment before it reads any later page.
        copy(disk, redoSegment(control), headBytes(control), copies);
        return Optional.of(new Checkpoint(control, disk.status(Layout.CONTROL), copies));
    }

    /** The same checkpoint, after the server has rewritten other fields. */
    Checkpoint withControl(ControlFile rewritten) {
        return new Checkpoint(rewritten, controlStatus, copies);
    }

    /** With {@code withWal}, also all the WAL from the redo point on, which the log lacks. */
    void attach(Disk disk, boolean withWal, ImagePlan.Attachments to) {
        to.add(Layout.CONTROL, controlStatus, 0, control.toBytes());
        for (Copy copy : copies) {
            if (!withWal || !copy.path().equals(redoSegment(control))) {
                to.add(copy.path(), copy.status(), 0, copy.bytes());
            }
        }
        if (withWal) {
            attachWal(disk, to);
        }
    }

    private void attachWal(Disk disk, ImagePlan.Attachments to) {
        Wal wal = control.wal();
        WalReader reader = reader(disk, control);
        int head = headBytes(control);
        long first = control.redo() & -head;
        for (long start = wal.segmentStart(first);
                reader.page(start) != null;
                start += wal.segmentBytes()) {
            RelativePath path = wal.segment(control.timeline(), start);
            long end = Math.max(start, first);
            while (end < start + wal.segmentBytes() && reader.page(end) != null) {
                end += wal.pageBytes();
            }
            if (first > start) {
                attachRange(disk, path, 0, head, to);
            }
            attachRange(disk, path, Math.max(start, first) - start, end - start, to);
        }
    }

    private static void attachRange(
            Disk disk, RelativePath path, long from, long end, ImagePlan.Attachments to) {
        FileStatus status = disk.find(path).orElseThrow(ImagePlan.OutdatedException::new);
        for (long offset = from; offset < end; offset += CHUNK_BYTES) {
            byte[] bytes =
                    disk.read(path, offset, (int) Math.min(CHUNK_BYTES, end - offset))
                            .orElseThrow(ImagePlan.OutdatedException::new);
            to.add(path, status, offset, bytes);
        }
    }

    /** Where the WAL from the redo point on ends, in the files as they are now. */
    long endOfWal(Disk disk) {
        return reader(disk, control).walk(control.redo(), record -> {});
    }

    private static WalReader reader(Disk disk, ControlFile control) {
        return new WalReader(disk::read, control.wal(), control.timeline());
    }

    private static RelativePath redoSegment(ControlFile control) {
        return control.wal().segment(control.timeline(), control.redo());
    }

    /** A whole page of the WAL, and of an image. */
    private static int headBytes(ControlFile control) {
        return Math.max(control.wal().pageBytes(), Pages.BYTES);
    }

    /** A file that has just gone belongs to a transaction whose end is in the WAL. */
    private static void copy(Disk disk, RelativePath path, int limit, List<Copy> copies) {
        disk.find(path)
                .filter(status -> status.type() == FileType.FILE)
                .flatMap(
                        status ->
                                disk.read(path, 0, (int) Math.min(limit, status.sizeBytes()))
                                        .map(bytes -> new Copy(path, status, bytes)))
                .ifPresent(copies::add);
    }
}
