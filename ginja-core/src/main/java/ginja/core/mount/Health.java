package ginja.core.mount;

import ginja.core.FencedException;
import ginja.core.format.CorruptPage;
import ginja.core.image.Imager;
import ginja.core.log.LogWriter;
import ginja.core.processor.Standing;
import ginja.core.store.RetryingStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * How a mount is doing.
 *
 * @param reasons why the state is not {@link State#PROTECTED}
 * @param errors what is failing and being tried again, whatever the state
 */
public record Health(
        State state,
        List<String> reasons,
        List<String> errors,
        LogWriter.Figures log,
        Imager.Figures images,
        Checkpoints.Figures checkpoints,
        Housekeeper.Figures collection,
        List<CorruptPage> corruptPages,
        RetryingStore.Usage usage) {

    public enum State {
        PROTECTED,
        /** The promise holds, at the price of commits that wait. */
        STALLED,
        /** The store could not restore what the database is acknowledging. */
        UNPROTECTED,
        FENCED
    }

    /** At S=1 every commit waits a little, and that is no stall. */
    private static final Duration STALL = Duration.ofSeconds(2);

    /** What does not put a commit at risk, but should be seen to. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(images.standing().warnings());
        Stream.ofNullable(collection.warning()).forEach(warnings::add);
        corruptPages.stream()
                .limit(1)
                .forEach(
                        page ->
                                warnings.add(
                                        "%s%s is corrupt by the database's checksum, and the store's images have it so: restore an earlier time before that expires"
                                                .formatted(
                                                        page,
                                                        corruptPages.size() == 1
                                                                ? ""
                                                                : ", the first of %d,"
                                                                        .formatted(
                                                                                corruptPages
                                                                                        .size()))));
        return warnings;
    }

    /** Behind a break, even the commits that the store has cannot be restored. */
    public long commitsAtRisk() {
        return Math.max(
                log.unconfirmedCommits(),
                images.broken() == null ? 0 : log.commits() - images.broken().commitsBefore());
    }

    public Duration timeAtRisk() {
        return images.broken() == null || commitsAtRisk() == 0
                ? log.oldestCommitAge()
                : Collections.max(List.of(log.oldestCommitAge(), images.broken().age()));
    }

    static Health assess(
            Setup setup,
            LogWriter writer,
            Imager imager,
            Checkpoints.Figures checkpoints,
            Housekeeper.Figures collection,
            List<CorruptPage> corruptPages) {
        LogWriter.Figures log = writer.figures();
        Imager.Figures images = imager.figures();
        List<String> errors = new ArrayList<>(setup.store().errors());
        Stream.of(log.error(), images.error()).filter(Objects::nonNull).forEach(errors::add);
        List<String> unprotected = unprotected(images);
        List<String> stalled = stalled(setup, log, images);
        List<String> reasons = new ArrayList<>();
        writer.stopReason().ifPresent(reason -> reasons.add(reason.problem()));
        State state = State.PROTECTED;
        if (writer.stopReason().filter(FencedException.class::isInstance).isPresent()) {
            state = State.FENCED;
        } else if (!reasons.isEmpty() || !unprotected.isEmpty()) {
            state = State.UNPROTECTED;
        } else if (!stalled.isEmpty()) {
            state = State.STALLED;
        }
        if (state != State.FENCED) {
            reasons.addAll(unprotected);
            reasons.addAll(stalled);
        }
        return new Health(
                state,
                reasons,
                errors,
                log,
                images,
                checkpoints,
                collection,
                corruptPages,
                setup.store().usage());
    }

    private static List<String> unprotected(Imager.Figures images) {
        Standing standing = images.standing();
        List<String> reasons = new ArrayList<>(standing.hazards());
        if (images.breakReason() == null || images.holdsCommits() || !reasons.isEmpty()) {
            return reasons;
        }
        String wayOn = "an image is on its way";
        if (standing.obstacle() != null) {
            wayOn = standing.obstacle();
        } else if (standing.activity() == Standing.Activity.MAINTENANCE) {
            wayOn = "an image is made when the server starts, or at ginja flush";
        }
        reasons.add(images.breakReason() + "; " + wayOn);
        return reasons;
    }

    private static List<String> stalled(Setup setup, LogWriter.Figures log, Imager.Figures images) {
        List<String> reasons = new ArrayList<>();
        if (images.holdsCommits()) {
            reasons.add(images.breakReason() + "; commits wait for the image that is on its way");
        }
        if (log.longestWait().compareTo(STALL) >= 0
                || log.oldestCommitAge().compareTo(setup.limits().safetyTimeout().plus(STALL))
                        > 0) {
            reasons.add(
                    "commits wait for %s, which has not confirmed %d of them (the limit is %d) for %d s"
                            .formatted(
                                    setup.store().location(),
                                    log.unconfirmedCommits(),
                                    setup.limits().safety(),
                                    log.oldestCommitAge().toSeconds()));
        }
        return reasons;
    }
}
