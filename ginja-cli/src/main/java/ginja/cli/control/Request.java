package ginja.cli.control;

/** What a command asks of a running mount. */
public record Request(Verb verb, long timeoutMillis, String mark) {
    public Request(Verb verb, long timeoutMillis) {
        this(verb, timeoutMillis, "");
    }

    public enum Verb {
        STATUS,
        FLUSH,
        MARK,
        REMOVE_MARK,
        BLOCK_ON_OUTAGE,
        CONTINUE_ON_OUTAGE,
        PROMOTE,
        UNMOUNT
    }
}
