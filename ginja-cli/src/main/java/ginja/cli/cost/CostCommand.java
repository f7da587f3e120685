package ginja.cli.cost;

import ginja.cli.config.LimitOptions;
import ginja.cli.config.Quantities.Dollars;
import ginja.cli.config.StoreOptions;
import ginja.cli.control.ControlClient;
import ginja.cli.control.Request;
import ginja.cli.control.StatusReport;
import ginja.cli.output.Exit;
import ginja.cli.output.Text;
import ginja.core.DamageException;
import ginja.core.GinjaException;
import ginja.core.UsageException;
import ginja.core.format.RootEntry;
import ginja.core.log.Limits;
import ginja.core.log.Pace;
import ginja.core.repository.RootChain;
import ginja.core.restore.Target;
import ginja.core.store.RetryingStore;
import ginja.cost.Batching;
import ginja.cost.CostModel;
import ginja.cost.Deployment;
import ginja.cost.GinjaModel;
import ginja.cost.Prices;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "cost",
        description =
                "Work out the monthly bill: from the options, or measured from a mount or a --store.")
public final class CostCommand implements Callable<Integer> {
    private static final Duration USUAL_IMAGE_EVERY = Duration.ofHours(1);
    private static final String PAPERS_PRICES = "s3-2017";

    /** Below this, one image or one busy moment sways the month. */
    private static final Duration SHORT_MEASUREMENT = Duration.ofDays(1);

    private static final List<String> OF_LIMITS =
            List.of("--batch", "--batch-timeout", "--safety", "--safety-timeout", "--uploaders");
    private static final List<String> OF_THE_PAPER_ALONE =
            List.of("--checkpoint-duration", "--checkpoint-size", "--restore-points");
    private static final List<String> NOT_IN_THE_PAPER =
            List.of(
                    "--busy",
                    "--pages-per-commit",
                    "--log-per-commit",
                    "--batch-timeout",
                    "--retain",
                    "--image-every",
                    "--latency",
                    "--with-standby",
                    "--poll",
                    "--failover-after",
                    "--heartbeat");

    @Parameters(
            paramLabel = "MOUNTPOINT",
            arity = "0..1",
            description = "Measure this running mount. Options then ask what a change would cost.")
    @Nullable Path mountpoint;

    @Mixin WorkloadOptions database;
    @Mixin PriceOptions prices;

    @Option(
            names = "--budget",
            paramLabel = "DOLLARS",
            description = "Find the tightest B, S and time-outs that this buys a month.")
    @Nullable Dollars budget;

    @Mixin LimitOptions limits;

    @Option(names = "--retain", paramLabel = "TIME", description = "As for mount (default: 7d).")
    @Nullable Duration retain;

    @Option(
            names = "--image-every",
            paramLabel = "TIME",
            description = "As for mount (default: 1h).")
    @Nullable Duration imageEvery;

    @Option(
            names = "--latency",
            paramLabel = "TIME",
            description =
                    "An upload takes this long, and commits meanwhile share one (default: 30ms).")
    Duration latency = Deployment.USUAL_LATENCY;

    @Mixin StandbyOptions standby;

    @Option(
            names = "--vm-price",
            paramLabel = "DOLLARS",
            description = "What a standby VM would cost you a month.")
    @Nullable Dollars vmPrice;

    @Option(
            names = "--model",
            paramLabel = "NAME",
            description = "ginja, or published for that of the 2017 paper (default: ginja).")
    String model = "ginja";

    @Mixin StoreOptions store;

    @Option(
            names = "--svg",
            paramLabel = "FILE",
            description = "Also draw cost against commits at risk there.")
    @Nullable Path svg;

    @Option(
            names = "--show-prices",
            description = "Print the built-in prices, as --prices takes them.")
    boolean showPrices;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Spec CommandSpec spec;

    private final List<String> notes = new ArrayList<>();

    /**
     * What was measured, and where.
     *
     * @param batching the mount's, as a store does not record it
     */
    private record Seen(
            String from,
            Observation observation,
            @Nullable Batching batching,
            Duration heartbeat) {}

    @Override
    public Integer call() {
        if (showPrices) {
            System.out.print(PriceFile.builtIn());
            return Exit.DONE;
        }
        Estimate estimate = estimate();
        CostReport report =
                CostReport.of(
                        budget == null ? estimate : estimate.within(budget.usd()),
                        prices.all().stream().filter(CostCommand::isOnOffer).toList(),
                        vmPrice == null ? null : vmPrice.usd());
        if (svg != null) {
            write(svg, CostChart.svg(report));
        }
        if (json) {
            System.out.println(Text.json().toJson(report));
        } else {
            CostText.print(report, System.out);
        }
        return Exit.DONE;
    }

    private static boolean isOnOffer(Prices list) {
        return !list.name().equals(PAPERS_PRICES) && !list.name().equals("free");
    }

    private Estimate estimate() {
        boolean published = isPublished();
        Limits given = limits.limits();
        if (mountpoint != null) {
            return ofMount(mountpoint, published);
        }
        if (given.adaptive() && budget == null) {
            notes.add("--batch auto is priced at its largest batches, which a busy time shrinks");
        }
        List<String> urls = hasStores() ? store.urls() : List.of();
        List<Prices> stores = prices.named(providers(urls, published));
        if (!urls.isEmpty() && !database.suffice()) {
            return measured(survey(), stores, published);
        }
        CostModel unmeasured =
                published
                        ? database.published(null)
                        : new GinjaModel(database.workload(null), deployment(null, Duration.ZERO));
        return new Estimate(
                unmeasured, batching(given), stores, database.assumed(), null, null, notes);
    }

    private Estimate ofMount(Path place, boolean published) {
        StatusReport status =
                ControlClient.ask(place, new Request(Request.Verb.STATUS, 0)).status();
        if (status != null && status.standby() != null) {
            throw new GinjaException(
                    "%s is a standby, and measures no bill".formatted(place),
                    "ask the primary, or give --store in place of the directory");
        }
        if (status == null || status.bill() == null) {
            throw new GinjaException(
                    "the mount at %s has measured nothing yet".formatted(place),
                    "try again once ginja status shows a bill, which is soon after the first image");
        }
        Projection bill = status.bill();
        Batching batching =
                new Batching(
                        status.batch(),
                        Observation.duration(bill.batchTimeoutSeconds()),
                        status.safety(),
                        Observation.duration(bill.safetyTimeoutSeconds()));
        return measured(
                new Seen(
                        place.toString(),
                        bill.observation(),
                        batching,
                        Observation.duration(bill.heartbeatSeconds())),
                prices.named(bill.stores().stream().map(Projection.Store::provider).toList()),
                published);
    }

    private Estimate measured(Seen seen, List<Prices> stores, boolean published) {
        Observation observed = seen.observation();
        Batching batching = batching(limits.limits());
        GinjaModel.Counted counted = null;
        if (!changesLimits()) {
            batching = Objects.requireNonNullElse(seen.batching(), batching);
            OptionalDouble objects = observed.measurement().logObjectsPerSecond();
            if (objects.isPresent() && !published && !database.changeTheCommits()) {
                counted = new GinjaModel.Counted(batching, objects.getAsDouble());
            }
        }
        double seconds = observed.measurement().seconds();
        if (seconds < Text.seconds(SHORT_MEASUREMENT)) {
            notes.add("less than a day was measured, so the month may differ");
        }
        if (counted != null && seen.batching() == null && budget == null) {
            notes.add("a store does not record its batching: the log's PUTs are as counted there");
        }
        return new Estimate(
                published
                        ? database.published(observed)
                        : new GinjaModel(
                                database.workload(observed),
                                deployment(observed, seen.heartbeat()),
                                counted),
                batching,
                stores,
                database.assumed(),
                new CostReport.Source(seen.from(), seconds, counted != null),
                null,
                notes);
    }

    private boolean isPublished() {
        String name = PriceFile.normalized(model);
        if (!name.matches("ginja|published|paper")) {
            throw new UsageException(
                    "--model: there is no model '%s'".formatted(model),
                    "choose ginja or published");
        }
        boolean published = !name.equals("ginja");
        for (String option : published ? NOT_IN_THE_PAPER : OF_THE_PAPER_ALONE) {
            if (isOnCommandLine(option)) {
                throw new UsageException(
                        "%s plays no part in the %s model"
                                .formatted(option, published ? "published" : "ginja"),
                        "leave it out, or change --model");
            }
        }
        return published;
    }

    /** One for each store, unless --provider says otherwise. */
    private List<String> providers(List<String> urls, boolean published) {
        if (urls.isEmpty()) {
            return Collections.nCopies(
                    Math.max(1, prices.chosen().size()),
                    published ? PAPERS_PRICES : PriceOptions.USUAL);
        }
        if (prices.chosen().isEmpty()
                && urls.stream().anyMatch(url -> PriceOptions.providerOf(url).isEmpty())) {
            notes.add(
                    "a store with no price list is priced as S3; --provider names another, or free");
        }
        return urls.stream()
                .map(url -> PriceOptions.providerOf(url).orElse(PriceOptions.USUAL))
                .toList();
    }

    private Seen survey() {
        try {
            return store.read(
                    Target.LATEST,
                    repository -> {
                        repository.store().setPatience(RetryingStore.Patience.WORKING);
                        return new Seen(
                                repository.store().location(),
                                StoreSurvey.of(repository),
                                null,
                                new RootChain(repository).newest().epoch().heartbeat());
                    });
        } catch (DamageException e) {
            throw e;
        } catch (GinjaException e) {
            String remedy = e.remedy() + ". With --size and --commits-per-minute, no store is read";
            throw e instanceof UsageException
                    ? new UsageException(e.problem(), remedy)
                    : new GinjaException(e.problem(), remedy, e);
        }
    }

    private Deployment deployment(@Nullable Observation observed, Duration mountsHeartbeat) {
        Duration kept = RootEntry.Retention.INITIAL.window();
        Duration every = USUAL_IMAGE_EVERY;
        if (observed != null) {
            kept = Observation.duration(observed.retainSeconds());
            Double seconds = observed.imageEverySeconds();
            every = seconds == null ? every : Observation.duration(seconds);
        }
        return new Deployment(
                Objects.requireNonNullElse(imageEvery, every),
                Objects.requireNonNullElse(retain, kept),
                limits.limits().uploaders(),
                latency,
                standby.heartbeat(mountsHeartbeat),
                standby.traffic());
    }

    static Batching batching(Limits limits) {
        Pace pace = Pace.atStart(limits);
        return new Batching(
                pace.batch(), pace.batchTimeout(), limits.safety(), limits.safetyTimeout());
    }

    private boolean changesLimits() {
        return OF_LIMITS.stream().anyMatch(this::isOnCommandLine)
                || !limits.limits().equals(new LimitOptions().limits());
    }

    private boolean hasStores() {
        return !spec.findOption("--store").<List<String>>getValue().isEmpty();
    }

    private boolean isOnCommandLine(String option) {
        return spec.commandLine().getParseResult().hasMatchedOption(option);
    }

    private static void write(Path file, String text) {
        try {
            Files.writeString(file, text);
        } catch (IOException e) {
            String why =
                    e instanceof NoSuchFileException
                            ? "its directory does not exist"
                            : e.getMessage();
            throw new GinjaException(
                    "cannot write %s: %s"
                            .formatted(
                                    file,
                                    e instanceof AccessDeniedException ? "permission denied" : why),
                    "give --svg another path",
                    e);
        }
    }
}
