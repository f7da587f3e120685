package ginja.core.format;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * One link of the root chain, whose newest entry says who writes and what a restore starts from.
 *
 * @param identity the database's own id, or empty before there is one
 * @param image the newest image, from which the log leads to this epoch
 * @param confirmed how many of this epoch's log objects were stored before this entry
 */
public record RootEntry(
        long index,
        Instant written,
        Epoch epoch,
        String processor,
        String identity,
        @Nullable Image image,
        long confirmed,
        Retention retention) {

    /**
     * One mount. Its number is the index of the entry that began it.
     *
     * @param generation orders takeovers across several stores, whose indexes differ
     * @param branch null in the first epoch
     */
    public record Epoch(
            long number,
            long generation,
            UUID writer,
            String host,
            Instant started,
            @Nullable Branch branch) {
        void encode(ObjectWriter out) {
            out.putLong(number).putLong(generation).putId(writer).putText(host).putTime(started);
            out.putOptional(branch, Branch::encode);
        }

        static Epoch decode(ObjectReader in) {
            return new Epoch(
                    in.getLong(Keys.MAX_NUMBER),
                    in.getLong(),
                    in.getId(),
                    in.getText(),
                    in.getTime(),
                    in.getOptional(Branch::decode));
        }
    }

    /**
     * Where an epoch's history leaves an older one's.
     *
     * @param sealedAt the end of the epoch that was taken over
     * @param point where this epoch goes on from: that end, or an earlier point
     * @param cut what the processor must cut from its files at that point; empty for nothing
     * @param broken whether the files changed between that point and this epoch's first record
     */
    public record Branch(LogPosition sealedAt, LogPosition point, byte[] cut, boolean broken) {
        void encode(ObjectWriter out) {
            sealedAt.encode(out);
            point.encode(out);
            out.putBytes(cut).putBoolean(broken);
        }

        static Branch decode(ObjectReader in) {
            return new Branch(
                    LogPosition.decode(in), LogPosition.decode(in), in.getBytes(), in.getBoolean());
        }
    }

    /** What a listing shows of an image, without reading its manifest. */
    public record Image(ImageId id, boolean dump, Instant completed, long pages, long storedBytes) {
        void encode(ObjectWriter out) {
            id.encode(out);
            out.putBoolean(dump).putTime(completed).putLong(pages).putLong(storedBytes);
        }

        static Image decode(ObjectReader in) {
            return new Image(
                    ImageId.decode(in), in.getBoolean(), in.getTime(), in.getLong(), in.getLong());
        }
    }

    /**
     * What must not be deleted.
     *
     * @param keptFrom all that entries from this index on name is kept, with the log after it
     * @param marks named points, kept however old they are
     */
    public record Retention(Duration window, long keptFrom, List<Mark> marks) {
        public static final Retention INITIAL = new Retention(Duration.ofDays(7), 1, List.of());
        private static final int MAX_MARKS = 10_000;

        void encode(ObjectWriter out) {
            out.putLong(window.toSeconds()).putLong(keptFrom).putList(marks, Mark::encode);
        }

        static Retention decode(ObjectReader in) {
            return new Retention(
                    Duration.ofSeconds(in.getLong(Long.MAX_VALUE)),
                    in.getLong(Keys.MAX_NUMBER),
                    in.getList(MAX_MARKS, Mark::decode));
        }
    }

    /** A named point, with the image that reaches it. */
    public record Mark(String name, ImageId image, LogPosition position) {
        void encode(ObjectWriter out) {
            image.encode(out.putText(name));
            position.encode(out);
        }

        static Mark decode(ObjectReader in) {
            return new Mark(in.getText(), ImageId.decode(in), LogPosition.decode(in));
        }
    }

    /** The entry by which this epoch's writer adds an image. */
    public RootEntry withImage(
            Instant now, String kind, String database, Image added, long confirmedNow) {
        return new RootEntry(index + 1, now, epoch, kind, database, added, confirmedNow, retention);
    }

    public byte[] encode(ObjectWriter out) {
        epoch.encode(out.putLong(index).putTime(written));
        out.putText(processor).putText(identity).putOptional(image, Image::encode);
        retention.encode(out.putLong(confirmed));
        return out.finish();
    }

    public static RootEntry decode(ObjectReader in) {
        RootEntry entry =
                new RootEntry(
                        in.getLong(Keys.MAX_NUMBER),
                        in.getTime(),
                        Epoch.decode(in),
                        in.getText(),
                        in.getText(),
                        in.getOptional(Image::decode),
                        in.getLong(Keys.MAX_LOG_OBJECT),
                        Retention.decode(in));
        in.expectEnd();
        Branch branch = entry.epoch().branch();
        if (branch != null && branch.point().epoch() >= entry.epoch().number()) {
            throw in.damage("branches from an epoch that is not older");
        }
        return entry;
    }
}
