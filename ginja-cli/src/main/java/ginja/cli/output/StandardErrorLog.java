package ginja.cli.output;

import ginja.core.GinjaException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.text.MessageFormat;
import java.time.Instant;
import java.util.Locale;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/** Writes the log to standard error. Unlike the JDK's own, it keeps working during shutdown. */
public final class StandardErrorLog extends System.LoggerFinder {
    @Override
    public System.Logger getLogger(String name, Module module) {
        return new Lines(name);
    }

    private record Lines(@Override String getName) implements System.Logger {
        @Override
        public boolean isLoggable(Level level) {
            return level.getSeverity() >= Level.INFO.getSeverity();
        }

        @Override
        public void log(
                Level level,
                @Nullable ResourceBundle bundle,
                String message,
                @Nullable Throwable thrown) {
            if (!isLoggable(level)) {
                return;
            }
            if (JsonLog.isOn()) {
                new JsonLog(level, message).causedBy(thrown).write();
                return;
            }
            StringWriter text = new StringWriter();
            PrintWriter out = new PrintWriter(text);
            out.printf(
                    "%s %s: %s%n",
                    Text.time(Instant.now()), level.getName().toLowerCase(Locale.ROOT), message);
            if (thrown != null && !(thrown instanceof GinjaException)) {
                thrown.printStackTrace(out);
            }
            System.err.print(text);
        }

        @Override
        public void log(
                Level level,
                @Nullable ResourceBundle bundle,
                String format,
                Object @Nullable ... values) {
            boolean plain = values == null || values.length == 0;
            log(
                    level,
                    bundle,
                    plain ? format : MessageFormat.format(format, values),
                    (Throwable) null);
        }
    }
}
