package ginja.core.restore;

import ginja.core.disk.FileType;
import ginja.core.disk.RelativePath;
import ginja.core.format.LogObject;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.Manifest;
import ginja.core.format.PackIndex;
import ginja.core.format.Pages;
import ginja.core.image.ImageChain;
import ginja.core.repository.Repository;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.roaringbitmap.RoaringBitmap;

/** Counts what a restore would fetch and write. A file that the log removes still counts. */
final class Tally implements Destination {
    long imageBytes;
    long logBytes;

    private final Repository repository;
    private final Manifest image;
    private final Map<Long, Long> sizes = new HashMap<>();
    private final Map<RelativePath, Long> journalSizes = new HashMap<>();

    Tally(Repository repository, Manifest image) {
        this.repository = repository;
        this.image = image;
    }

    long spaceBytes() {
        return Stream.concat(sizes.values().stream(), journalSizes.values().stream())
                .mapToLong(Long::longValue)
                .sum();
    }

    @Override
    public void fetchImage() {
        Map<Long, RoaringBitmap> wanted = new HashMap<>();
        for (Manifest.Entry entry : image.entries()) {
            if (entry.inode().type() == FileType.FILE) {
                wanted.put(entry.inode().id(), Pages.all(entry.sizeBytes()));
                if (entry.attached()) {
                    journalSizes.put(entry.path(), entry.sizeBytes());
                } else {
                    sizes.put(entry.inode().id(), entry.sizeBytes());
                }
            }
        }
        ImageChain.find(repository, image, wanted, this::count);
    }

    @Override
    public boolean visit(LogPosition position, LogObject.Entry entry) {
        LogRecord record = entry.record();
        if (record instanceof LogRecord.JournalWrite write) {
            journalSizes.merge(write.path(), write.offset() + write.bytes().length, Math::max);
        } else if (record instanceof LogRecord.Write write) {
            sizes.merge(write.file(), write.offset() + write.bytes().length, Math::max);
        } else if (record instanceof LogRecord.Patch patch) {
            sizes.merge(patch.file(), patch.offset() + patch.length(), Math::max);
        } else if (record instanceof LogRecord.Allocate allocate) {
            sizes.merge(allocate.file(), allocate.offset() + allocate.length(), Math::max);
        } else if (record instanceof LogRecord.Truncate truncate) {
            sizes.merge(truncate.file(), truncate.sizeBytes(), Math::max);
        }
        return true;
    }

    @Override
    public void fetched(long bytes) {
        logBytes += bytes;
    }

    @Override
    public LogPosition endAt(LogPosition read) {
        return read;
    }

    @Override
    public OptionalLong engineEnd() {
        return OptionalLong.empty();
    }

    @Override
    public long cut(long position) {
        return position;
    }

    @Override
    public void close() {}

    private void count(ImageChain.Found found) {
        List<Integer> offsets = found.frameOffsets();
        imageBytes += found.pack().sizeBytes() - found.pack().indexOffset();
        imageBytes +=
                found.pages().stream()
                        .filter(page -> page.slot() != PackIndex.NO_SLOT)
                        .mapToInt(PackIndex.Page::frame)
                        .distinct()
                        .mapToLong(frame -> offsets.get(frame + 1) - offsets.get(frame))
                        .sum();
    }
}
