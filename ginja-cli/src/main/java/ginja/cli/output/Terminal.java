package ginja.cli.output;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Scanner;

/** Whether a person is at the other end. Java's Console cannot tell for one stream alone. */
public final class Terminal {
    private Terminal() {}

    public static boolean showsErrors() {
        return isAt(2);
    }

    public static boolean canAsk() {
        return isAt(0) && showsErrors();
    }

    /** Asks on standard error. Anything but a yes is a no. */
    public static boolean confirm(String question) {
        System.err.print(question + " [y/N]" + (JsonLog.isOn() ? "\n" : " "));
        Scanner answers = new Scanner(System.in, StandardCharsets.UTF_8);
        return answers.hasNextLine() && answers.nextLine().strip().matches("(?i)y(es)?");
    }

    private static boolean isAt(int descriptor) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString()
                    .matches("/dev/(pts/|tty).*");
        } catch (IOException closed) {
            return false;
        }
    }
}
