package ginja.core.mount;

import ginja.core.DamageException;
import ginja.core.format.LogObject;
import ginja.core.format.RootEntry;
import ginja.core.repository.Holding;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogScanner;
import java.time.Instant;

/** The writer that a recovery would stop, as one store shows it. */
record Rival(Holding holding, LogEnd end) {
    static Rival in(Holding holding) {
        return new Rival(
                holding, LogScanner.passingDamage(holding.repository()).findEnd(holding.head()));
    }

    /** By its own clock. */
    Instant lastWrite() {
        RootEntry head = holding.head();
        try {
            return end.objects() <= head.confirmed()
                    ? head.written()
                    : scanner()
                            .header(end.epoch(), end.objects())
                            .map(LogObject.Header::lastRecord)
                            .filter(head.written()::isBefore)
                            .orElse(head.written());
        } catch (DamageException collectedOrForTheRestoreToJudge) {
            return head.written();
        }
    }

    boolean hasWrittenMore() {
        return scanner().findEnd(end.epoch(), end.objects()).highest() > end.highest();
    }

    private LogScanner scanner() {
        return LogScanner.passingDamage(holding.repository());
    }
}
