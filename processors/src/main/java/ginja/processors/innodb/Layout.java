package ginja.processors.innodb;

import ginja.core.disk.RelativePath;
import ginja.core.processor.FileClass;
import java.util.Set;
import java.util.regex.Pattern;

/** Which files of a MySQL or MariaDB data directory are what. */
final class Layout {
    static final RelativePath SYSTEM = RelativePath.of("ibdata1");
    static final RelativePath DICTIONARY = RelativePath.of("mysql.ibd");
    static final RelativePath ACCOUNTS = RelativePath.of("mysql/global_priv.frm");
    static final RelativePath REDO_FOLDER = RelativePath.of("#innodb_redo");
    static final RelativePath LOG_FILE = RelativePath.of("ib_logfile0");
    static final RelativePath SERVER_ID = RelativePath.of("auto.cnf");
    static final RelativePath ARIA_CONTROL = RelativePath.of("aria_log_control");
    static final RelativePath PERSISTED = RelativePath.of("mysqld-auto.cnf");

    /** A server makes this file when it starts, and removes it when it stops. */
    static final RelativePath TEMPORARY = RelativePath.of("ibtmp1");

    /** No server removes these, and none starts without those that it has had. */
    static final Set<RelativePath> ESSENTIALS =
            Set.of(SYSTEM, DICTIONARY, RelativePath.of("mysql"), REDO_FOLDER);

    /** Other names that end in .log are the server's own state, such as ddl_recovery.log. */
    private static final Pattern IGNORED =
            Pattern.compile(
                    "ibtmp\\d+|.*\\.(pid|sock|sock\\.lock|err)|(.*[-_])?(slow|error)\\.log|(mysqld?|mariadb|general)\\.log");

    private static final Pattern DOUBLEWRITE = Pattern.compile("#ib_\\d+_\\d+\\.b?dblwr");
    private static final Pattern UNDO = Pattern.compile("undo_?\\d{3}");
    private static final Pattern NUMBERED = Pattern.compile(".+\\.\\d{6,}");

    private Layout() {}

    /** Spare redo files and #sql files are ordered too: they are renamed into use. */
    static FileClass classify(RelativePath path) {
        String top = path.firstName();
        if (IGNORED.matcher(top).matches() || path.raw().startsWith("#innodb_temp/")) {
            return FileClass.IGNORED;
        }
        // An image made after a power cut may hold a torn page, which only these files can mend.
        return DOUBLEWRITE.matcher(path.name()).matches()
                ? FileClass.IMAGE_ONLY
                : FileClass.ORDERED;
    }

    /** Files of pages. No commit waits for their sync. */
    static boolean isTablespace(String name) {
        return name.endsWith(".ibd")
                || name.endsWith(".ibu")
                || name.startsWith("ibdata")
                || isUndo(name);
    }

    static boolean isUndo(String name) {
        return name.startsWith("undo") && UNDO.matcher(name).matches();
    }

    static boolean isRedo(String name) {
        return name.startsWith("#ib_redo") || name.startsWith("ib_logfile");
    }

    static boolean isBinlogIndex(String name) {
        return name.endsWith(".index") && !isNamedAsRelayLog(name);
    }

    /** Only for where a log's own header cannot tell. */
    static boolean isNamedAsRelayLog(String name) {
        return name.matches("(.*[-_])?relay(log)?[-_.].*");
    }

    /** By its name alone, which a relay log or a dump may have too. */
    static boolean mayBeBinlog(String name) {
        return NUMBERED.matcher(name).matches() && !name.startsWith("aria_log.");
    }
}
