package ginja.cli.cost;

import ginja.cli.output.Text;
import ginja.cost.Batching;
import ginja.cost.Bill;
import ginja.cost.CostModel;
import ginja.cost.GinjaModel;
import ginja.cost.Prices;
import ginja.cost.PublishedModel;
import ginja.cost.Recovery;
import ginja.cost.StandbyVm;
import ginja.cost.Usage;
import ginja.cost.Workload;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What {@code cost} shows. Programs read these fields, so none is ever renamed or removed. */
record CostReport(
        double monthlyUsd,
        String model,
        Inputs inputs,
        List<String> assumed,
        @Nullable Source measured,
        @Nullable Double budgetUsd,
        Settings settings,
        List<Store> stores,
        Recovery recovery,
        StandbyVm standbyVm,
        List<Offer> providers,
        List<Point> curve,
        List<String> notes) {
    private static final int MAX_COMMITS_AT_RISK = 1_000_000;
    private static final int MIN_POINTS = 6;

    /** The curve ends once it is this near to its floor. */
    private static final double FLAT = 1.005;

    record Inputs(
            double sizeBytes,
            double commitsPerMinute,
            double compression,
            double checkpointSeconds,
            @Nullable Double busyShare,
            @Nullable Double pagesPerCommit,
            @Nullable Double logBytesPerCommit) {}

    /** {@code logPutsCounted} is whether the bill has the log's PUTs as they were seen. */
    record Source(String from, double seconds, boolean logPutsCounted) {}

    record Settings(
            int batch,
            double batchTimeoutSeconds,
            int safety,
            double safetyTimeoutSeconds,
            @Nullable Double imageEverySeconds,
            @Nullable Double retainSeconds) {}

    record Store(
            String provider,
            String title,
            String pricesOf,
            List<String> unconfirmed,
            double monthlyUsd,
            List<Line> parts,
            double adjustmentUsd,
            double storedBytes,
            double puts,
            double lists,
            double gets,
            double deletes) {}

    record Line(String part, double bytes, double requests, double usd) {}

    /** The same database, in one store of a provider. */
    record Offer(
            String provider,
            String title,
            String pricesOf,
            List<String> unconfirmed,
            double monthlyUsd,
            double recoveryElsewhereUsd) {}

    /** With B and S both one above the commits at risk. */
    record Point(int commitsAtRisk, double monthlyUsd) {}

    static CostReport of(Estimate estimate, List<Prices> providers, @Nullable Double vmUsd) {
        CostModel model = estimate.model();
        Batching batching = estimate.batching();
        List<Prices> stores = estimate.stores();
        Inputs inputs = inputs(model);
        GinjaModel ginja = model instanceof GinjaModel own ? own : null;
        StandbyVm quoted =
                ginja == null
                        ? StandbyVm.published(inputs.sizeBytes())
                        : StandbyVm.today(inputs.sizeBytes());
        List<String> notes = new ArrayList<>(estimate.notes());
        stores.stream()
                .distinct()
                .filter(prices -> !prices.note().isEmpty())
                .forEach(prices -> notes.add(prices.name() + ": " + prices.note()));
        return new CostReport(
                model.usd(batching, stores),
                ginja == null ? "published" : "ginja",
                inputs,
                estimate.assumed(),
                estimate.source(),
                estimate.budgetUsd(),
                new Settings(
                        batching.batch(),
                        Text.seconds(batching.batchTimeout()),
                        batching.safety(),
                        Text.seconds(batching.safetyTimeout()),
                        ginja == null ? null : Text.seconds(ginja.deployment().imageEvery()),
                        ginja == null ? null : Text.seconds(ginja.deployment().retain())),
                model.bills(batching, stores).stream().map(CostReport::store).toList(),
                model.recovery(batching, stores.get(0)),
                vmUsd == null ? quoted : new StandbyVm("at your price", vmUsd),
                providers.stream().map(prices -> offer(model, batching, prices)).toList(),
                curve(model, batching, stores),
                notes);
    }

    private static Inputs inputs(CostModel model) {
        if (model instanceof PublishedModel paper) {
            return new Inputs(
                    paper.sizeBytes(),
                    paper.commitsPerMinute(),
                    paper.compression(),
                    Text.seconds(paper.checkpointPeriod()),
                    null,
                    null,
                    null);
        }
        Workload workload = ((GinjaModel) model).workload();
        return new Inputs(
                workload.sizeBytes(),
                workload.commitsPerMinute(),
                workload.compression().dumps(),
                Text.seconds(workload.checkpointPeriod()),
                workload.bursts().busyShare(),
                workload.pagesPerCommit(),
                workload.logBytesPerCommit());
    }

    private static Store store(Bill bill) {
        Usage usage = bill.usage();
        Prices prices = bill.prices();
        return new Store(
                prices.name(),
                prices.title(),
                prices.date(),
                prices.unconfirmed(),
                bill.usd(),
                bill.lines().stream().map(CostReport::line).toList(),
                bill.adjustmentUsd(),
                usage.storedBytes(),
                usage.count(Usage.Requests::puts),
                usage.count(Usage.Requests::lists),
                usage.count(Usage.Requests::gets),
                usage.count(Usage.Requests::deletes));
    }

    private static Line line(Bill.Line line) {
        String part = line.part().name().toLowerCase(Locale.ROOT);
        return new Line(part, line.bytes(), line.requests(), line.usd());
    }

    private static Offer offer(CostModel model, Batching batching, Prices prices) {
        return new Offer(
                prices.name(),
                prices.title(),
                prices.date(),
                prices.unconfirmed(),
                model.usd(batching, List.of(prices)),
                model.recovery(batching, prices).elsewhereUsd());
    }

    /** At 0, 1, 2, 5, 10 and so on, with the time-outs as they are. */
    private static List<Point> curve(CostModel model, Batching batching, List<Prices> stores) {
        Duration batchTimeout = batching.batchTimeout();
        List<Point> points = new ArrayList<>();
        for (int risk = 0; risk <= MAX_COMMITS_AT_RISK; risk = next(risk)) {
            Batching other =
                    new Batching(risk + 1, batchTimeout, risk + 1, batching.safetyTimeout());
            points.add(new Point(risk, model.usd(other, stores)));
        }
        double floor = points.get(points.size() - 1).monthlyUsd();
        int shown = MIN_POINTS;
        while (points.get(shown - 1).monthlyUsd() > floor * FLAT + 0.005) {
            shown++;
        }
        return List.copyOf(points.subList(0, shown));
    }

    private static int next(int risk) {
        return String.valueOf(risk).startsWith("2") ? risk / 2 * 5 : Math.max(1, risk * 2);
    }
}
