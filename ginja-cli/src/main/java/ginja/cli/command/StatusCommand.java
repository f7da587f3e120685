package ginja.cli.command;

import com.google.gson.JsonObject;
import ginja.cli.control.ControlClient;
import ginja.cli.control.Reply;
import ginja.cli.control.Request;
import ginja.cli.control.StandbyReport;
import ginja.cli.control.StatusReport;
import ginja.cli.control.StoreReport;
import ginja.cli.cost.Projection;
import ginja.cli.output.Text;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "status",
        description = "Show whether a mount is protected, or a standby follows. Exits 0 only then.")
public final class StatusCommand implements Callable<Integer> {
    @Parameters(paramLabel = "MOUNTPOINT", description = "The mounted data directory.")
    Path mountpoint;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    public Integer call() {
        Reply reply = ControlClient.ask(mountpoint, new Request(Request.Verb.STATUS, 0));
        StatusReport status = reply.status();
        if (status != null && json) {
            JsonObject fields = Text.json().toJsonTree(status).getAsJsonObject();
            if (fields.get("bill") instanceof JsonObject bill) {
                Projection.INTERNAL.forEach(bill::remove);
            }
            System.out.println(Text.json().toJson(fields));
        } else if (status != null) {
            print(status);
        }
        return reply.report();
    }

    private static void print(StatusReport status) {
        line("state", status.state());
        status.reasons().forEach(reason -> line("because", reason));
        status.errors().forEach(error -> line("error", error));
        status.warnings().forEach(warning -> line("warning", warning));
        StandbyReport standby = status.standby();
        if (standby != null) {
            line("follows", "%s, epoch %d".formatted(standby.store(), standby.epoch()));
            line("lag", "%.1f s".formatted(standby.lagSeconds()));
            line(
                    "last record",
                    standby.lastRecord() == null
                            ? "none"
                            : Text.time(Instant.parse(standby.lastRecord())));
            return;
        }
        line(
                "at risk",
                "%s, %.1f s (safety %d, batch %d%s)"
                        .formatted(
                                Text.count(status.commitsAtRisk(), "commit"),
                                status.secondsAtRisk(),
                                status.safety(),
                                status.batch(),
                                status.batchMode().equals("auto") ? " by auto" : ""));
        printStores(status);
        line(
                "last image",
                (status.lastImage() == null ? "none" : Text.time(Instant.parse(status.lastImage())))
                        + (status.imageRunning() ? " (another is being made)" : ""));
        line(
                "this mount",
                "%s, %s, %s, %s uploaded"
                        .formatted(
                                Text.count(status.commits(), "commit"),
                                Text.count(status.logObjects(), "log object"),
                                Text.count(status.images(), "image"),
                                Text.bytes(status.bytesUploaded())));
        line(
                "history",
                "keeps %s; has deleted %s, %s"
                        .formatted(
                                Text.window(
                                        Duration.ofMillis(
                                                Math.round(status.retainSeconds() * 1000))),
                                Text.count(status.gcObjects(), "object"),
                                Text.bytes(status.gcBytes())));
        line(
                "requests",
                "%d, which is $%.4f so far".formatted(status.requests(), status.requestCostUsd()));
        if (status.bill() != null) {
            line("bill", status.bill().describe());
        }
    }

    private static void printStores(StatusReport status) {
        if (status.stores().size() <= 1) {
            line("store", "%s, epoch %d".formatted(status.store(), status.epoch()));
        } else {
            line("quorum", "%d of %d stores".formatted(status.quorum(), status.stores().size()));
            for (StoreReport store : status.stores()) {
                line(
                        "store",
                        "%s is %s, %s behind"
                                .formatted(
                                        store.store(),
                                        store.state().replace('_', ' '),
                                        Text.count(store.commitsBehind(), "commit")));
            }
        }
        if (status.onOutage().equals("continue")) {
            line("on outage", "continue: commits go on, unprotected");
        }
    }

    private static void line(String label, String text) {
        System.out.printf("%-11s %s%n", label, text);
    }
}
