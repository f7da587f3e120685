package ginja.core.log;

/** What the database does while too few stores answer. */
public enum OnOutage {
    /** Commits wait, so the promise holds. */
    BLOCK,
    /** Commits go on, unprotected. */
    CONTINUE
}
