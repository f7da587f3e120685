package ginja.core.restore;

import ginja.core.format.LogPosition;
import ginja.core.repository.LogReader;
import java.util.OptionalLong;

/** What an image and the records after it go into: real files, or a dry run's tally. */
interface Destination extends LogReader.Visitor, AutoCloseable {
    void fetchImage();

    /** Ends a stretch of the log, and returns the point that the files stand at. */
    LogPosition endAt(LogPosition read);

    /** See {@link ginja.core.processor.EngineLog#end}. Empty without files. */
    OptionalLong engineEnd();

    /** Returns the position that the engine's log must reach afterwards. */
    long cut(long position);

    @Override
    void close();
}
