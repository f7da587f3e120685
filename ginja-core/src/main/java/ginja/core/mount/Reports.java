package ginja.core.mount;

import ginja.core.disk.RelativePath;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.image.Imager;
import ginja.core.log.LogWriter;
import ginja.core.platform.Platform;
import ginja.core.processor.Events;
import ginja.core.processor.Standing;
import ginja.core.tree.LiveTree;

/** Takes what a processor reports to the parts that act on it. */
record Reports(
        Platform platform, LiveTree tree, LogWriter log, Imager imager, Checkpoints checkpoints)
        implements Events {
    @Override
    public LogPosition position() {
        return log.end();
    }

    @Override
    public void journal(RelativePath path, long offset, byte[] bytes) {
        log.append(new LogRecord.JournalWrite(path, offset, bytes));
    }

    @Override
    public void commits(int count, long enginePosition) {
        commits(new LogRecord.Commit(count, enginePosition));
    }

    @Override
    public void commits(LogRecord.Commit commit) {
        log.append(commit);
        imager.committed();
    }

    @Override
    public void breakLog(String reason) {
        imager.breakLog(reason, false);
    }

    @Override
    public void breakLogAfterRemovals(String reason) {
        imager.breakLog(reason, true);
    }

    @Override
    public void reclassify(String reason) {
        breakLog(reason);
        tree.reclassify();
    }

    @Override
    public void imageMayStart() {
        imager.offer();
    }

    @Override
    public boolean isHoldingBack() {
        // At S=1 some sync is nearly always waiting, for a moment.
        return log.figures().longestWait().toSeconds() > 0 || imager.figures().holdsCommits();
    }

    @Override
    public void checkpointBegan() {
        checkpoints.began(platform.nanoTime());
    }

    @Override
    public void checkpointEnded() {
        checkpoints.ended(platform.nanoTime());
        imager.checkpointEnded();
    }

    @Override
    public void standing(Standing standing) {
        imager.stand(standing);
    }
}
