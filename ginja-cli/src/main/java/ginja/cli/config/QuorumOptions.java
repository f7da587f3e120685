package ginja.cli.config;

import ginja.core.UsageException;
import ginja.core.log.OnOutage;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How many stores must confirm a commit, and what happens when too few answer. */
public final class QuorumOptions {
    @Option(
            names = "--quorum",
            paramLabel = "K",
            description =
                    "How many of the stores must confirm a commit; more than half (default: all).")
    @Nullable Integer quorum;

    @Option(
            names = "--on-outage",
            paramLabel = "block|continue",
            description =
                    "While too few stores answer, make commits wait, or let the database run and start unprotected (default: block).")
    OnOutage onOutage = OnOutage.BLOCK;

    public int quorum(int stores) {
        int least = stores / 2 + 1;
        if (quorum != null && quorum > stores) {
            throw new UsageException(
                    "--quorum %d needs that many stores, and %s given"
                            .formatted(quorum, stores == 1 ? "1 was" : stores + " were"),
                    "repeat --store for each, or lower --quorum");
        }
        if (quorum != null && quorum < least) {
            throw new UsageException(
                    "--quorum %d is not more than half of %d stores, so two machines could each have one"
                            .formatted(quorum, stores),
                    "use at least --quorum %d; to outlast one store, give three".formatted(least));
        }
        return Objects.requireNonNullElse(quorum, stores);
    }

    public OnOutage onOutage() {
        return onOutage;
    }
}
