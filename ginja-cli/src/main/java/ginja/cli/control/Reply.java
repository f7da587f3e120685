package ginja.cli.control;

import ginja.cli.output.Exit;
import ginja.core.GinjaException;
import org.jspecify.annotations.Nullable;

/** A mount's answer: the command's exit code, and a status or what went wrong. */
public record Reply(
        int exitCode,
        @Nullable StatusReport status,
        @Nullable String problem,
        @Nullable String remedy,
        @Nullable String result) {
    public static final Reply DONE = new Reply(Exit.DONE, null, null, null);

    public Reply(
            int exitCode,
            @Nullable StatusReport status,
            @Nullable String problem,
            @Nullable String remedy) {
        this(exitCode, status, problem, remedy, null);
    }

    public static Reply done(String result) {
        return new Reply(Exit.DONE, null, null, null, result);
    }

    public static Reply failure(RuntimeException failure) {
        return new Reply(
                Exit.code(failure),
                null,
                GinjaException.describe(failure),
                failure instanceof GinjaException known ? known.remedy() : "please report this");
    }

    /** Prints the result or the failure, if there is one, and returns the exit code. */
    public int report() {
        if (problem != null && remedy != null) {
            Exit.print(problem, remedy);
        }
        if (result != null) {
            System.out.println(result);
        }
        return exitCode;
    }
}
