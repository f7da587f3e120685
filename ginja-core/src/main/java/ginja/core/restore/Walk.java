package ginja.core.restore;

import ginja.core.DamageException;
import ginja.core.Progress;
import ginja.core.format.Keys;
import ginja.core.format.LogObject;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.RootEntry;
import ginja.core.repository.Lineage;
import ginja.core.repository.LogReader;
import ginja.core.repository.Repository;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Follows the log from one image, repeats the cuts of branches, and stops at the target. */
final class Walk implements LogReader.Visitor {
    /** The image holds changes that a cut would have to remove. */
    static final class ImageTooNewException extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    final RootEntry.Image image;

    /** The point in the log that the files stand at. */
    LogPosition reached;

    /** Whether the target has been met, so that more log would change nothing. */
    boolean arrived;

    long commits;
    long enginePosition;
    @Nullable Instant lastCommit;

    /** That of the last commit record of which a cut leaves all. */
    @Nullable Instant lastWholeCommit;

    /** Every record up to this instant has been read. */
    @Nullable Instant knownUntil;

    /** The break at which the replay stopped. */
    LogObject.@Nullable Entry stoppedBy;

    private record Held(LogPosition position, LogObject.Entry entry) {}

    private final Repository repository;
    private final Destination files;
    private final Progress progress;
    private final Plan plan;

    /** The lowest cut on the way, until the image has been checked against it. */
    private long firstCut;

    /** A write to the engine's log, which goes with the commit record after it. */
    private @Nullable Held held;

    private @Nullable LogPosition stopsAt;

    Walk(
            Repository repository,
            Plan plan,
            RootEntry.Image image,
            Destination files,
            Progress progress) {
        this.repository = repository;
        this.plan = plan;
        this.image = image;
        this.files = files;
        this.progress = progress;
        this.reached = image.from();
        this.lastCommit = image.lastCommit();
    }

    /** It may be called again with a lineage that has grown. */
    void follow(Lineage lineage) {
        if (reached.equals(image.from())) {
            firstCut =
                    LongStream.concat(
                                    LongStream.of(plan.position()),
                                    lineage.stretches().stream().mapToLong(Lineage.Stretch::cut))
                            .filter(cut -> cut != 0)
                            .min()
                            .orElse(0);
        }
        for (Lineage.Stretch stretch : lineage.stretches()) {
            if (!hasStopped() && stretch.epoch().number() >= reached.epoch()) {
                read(stretch);
                if (!hasStopped() && stretch.cut() != 0) {
                    enginePosition = files.cut(stretch.cut());
                }
            }
        }
    }

    /** Makes the target's own cut, if the log has come that far. */
    void cutAtTarget() {
        arrived |= files.engineEnd().orElse(enginePosition) >= plan.position();
        if (arrived) {
            enginePosition = files.cut(plan.position());
        }
    }

    @Override
    public boolean visit(LogPosition position, LogObject.Entry entry) {
        LogRecord record = entry.record();
        pass(position);
        if (isAfterTarget(position, entry)) {
            arrived = true;
            if (record instanceof LogRecord.Commit && held != null) {
                stopsAt = held.position();
                held = null;
            } else if (record instanceof LogRecord.Break) {
                // It may disown the removals before it.
                release();
                files.visit(position, entry);
            }
            return false;
        }
        release();
        knownUntil =
                position.isBefore(plan.start()) || entry.time().isAfter(plan.from())
                        ? entry.time()
                        : plan.from();
        reached = new LogPosition(position.epoch(), position.object(), position.record() + 1);
        if (record instanceof LogRecord.JournalWrite
                && plan.time() != null
                && !position.isBefore(plan.start())) {
            held = new Held(position, entry);
            return true;
        }
        if (record instanceof LogRecord.Commit commit) {
            commits += commit.count();
            lastCommit = entry.time();
            lastWholeCommit = entry.time();
            enginePosition =
                    commit.enginePosition() == 0 ? enginePosition : commit.enginePosition();
        } else if (record instanceof LogRecord.Break) {
            stoppedBy = entry;
        }
        files.visit(position, entry);
        return stoppedBy == null;
    }

    @Override
    public void fetched(long bytes) {
        files.fetched(bytes);
    }

    private boolean hasStopped() {
        return arrived || stoppedBy != null;
    }

    private void read(Lineage.Stretch stretch) {
        reached = Collections.max(List.of(reached, stretch.from()));
        LogPosition read;
        try {
            read = LogReader.read(repository, reached, stretch.end(), this, progress);
        } catch (DamageException e) {
            read = arriveDespite(e);
        }
        pass(read);
        release();
        reached = files.endAt(Objects.requireNonNullElse(stopsAt, read));
    }

    /** The last instant before a damaged object can be restored without it. */
    private LogPosition arriveDespite(DamageException damage) {
        long object = Keys.logObject(damage.object()).orElseThrow(() -> damage);
        reached = Collections.max(List.of(reached, new LogPosition(reached.epoch(), object, 0)));
        if (reached.isBefore(plan.start())) {
            throw damage;
        }
        Instant known =
                Collections.max(
                        List.of(plan.from(), Objects.requireNonNullElse(knownUntil, Instant.MIN)));
        knownUntil = known;
        if (plan.time() == null || known.isBefore(plan.time())) {
            throw damage;
        }
        arrived = true;
        return reached;
    }

    private boolean isAfterTarget(LogPosition position, LogObject.Entry entry) {
        if (plan.time() != null) {
            return !position.isBefore(plan.start()) && entry.time().isAfter(plan.time());
        }
        if (plan.position() == 0
                || !(entry.record() instanceof LogRecord.Commit commit)
                || commit.enginePosition() <= plan.position()) {
            return false;
        }
        if (position.isBefore(image.until())) {
            throw new ImageTooNewException();
        }
        long before =
                commit.transactions().stream()
                        .filter(each -> each.end() <= plan.position())
                        .count();
        commits += before;
        lastCommit = before == 0 ? lastCommit : entry.time();
        return true;
    }

    /** The image's pages may be as new as all that the engine had logged by its {@code until}. */
    private void pass(LogPosition position) {
        if (firstCut != 0 && !position.isBefore(image.until())) {
            if (files.engineEnd().orElse(0) > firstCut) {
                throw new ImageTooNewException();
            }
            firstCut = 0;
        }
    }

    private void release() {
        if (held != null) {
            files.visit(held.position(), held.entry());
            held = null;
        }
    }
}
