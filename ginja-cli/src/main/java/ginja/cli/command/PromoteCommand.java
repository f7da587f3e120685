package ginja.cli.command;

import ginja.cli.control.ControlClient;
import ginja.cli.control.Request;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "promote",
        description = "Make a standby the primary. It stops the old primary for good.")
public final class PromoteCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DIR", description = "Where ginja standby is running.")
    Path directory;

    @Override
    public Integer call() {
        return ControlClient.ask(directory, new Request(Request.Verb.PROMOTE, 0)).report();
    }
}
