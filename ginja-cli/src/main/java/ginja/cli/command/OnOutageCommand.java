package ginja.cli.command;

import ginja.cli.control.ControlClient;
import ginja.cli.control.Request;
import ginja.core.log.OnOutage;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "on-outage",
        description =
                "Tell a running mount what to do while its store is down. It holds until the mount ends.")
public final class OnOutageCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "MOUNTPOINT", description = "The mounted data directory.")
    Path mountpoint;

    @Parameters(
            index = "1",
            paramLabel = "block|continue",
            description = "Make commits wait, or let them go on unprotected.")
    OnOutage mode;

    @Override
    public Integer call() {
        Request.Verb verb =
                mode == OnOutage.BLOCK
                        ? Request.Verb.BLOCK_ON_OUTAGE
                        : Request.Verb.CONTINUE_ON_OUTAGE;
        return ControlClient.ask(mountpoint, new Request(verb, 0)).report();
    }
}
