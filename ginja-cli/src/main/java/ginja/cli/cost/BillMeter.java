package ginja.cli.cost;

import ginja.cli.output.Text;
import ginja.core.format.RootEntry;
import ginja.core.mount.Health;
import ginja.core.mount.Setup;
import ginja.core.mount.StoreHealth;
import ginja.core.platform.Task;
import ginja.core.store.RetryingStore;
import ginja.cost.Batching;
import ginja.cost.Deployment;
import ginja.cost.GinjaModel;
import ginja.cost.Part;
import ginja.cost.Prices;
import ginja.cost.Usage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Projects a mount's bill from its own counters. It makes no request, and leaves out what a start
 * costs only once: a dump, a restore, a first collection.
 */
public final class BillMeter {
    /** A walk of the directory may take seconds. */
    private static final Duration LEAST_BETWEEN_SIZINGS = Duration.ofMinutes(1);

    private final Setup setup;
    private final Supplier<List<Prices>> prices;

    /** By the store's place among the mount's. */
    private final NavigableMap<Integer, StoreMeter> meters = new TreeMap<>();

    private volatile long sizeBytes;
    private @Nullable Task<Long> sizing;
    private long sizedNanos;
    private long sizedEntry;

    /** {@code prices} has a list for each store, and is not asked until the first status. */
    public BillMeter(Setup setup, Supplier<List<Prices>> prices) {
        this.setup = setup;
        this.prices = prices;
    }

    /** To be called about once a second, so that no image is missed. */
    public synchronized void observe(Health health) {
        long now = setup.platform().nanoTime();
        for (int i = 0; i < health.stores().size(); i++) {
            StoreHealth store = health.stores().get(i);
            StoreHealth.Epoch epoch = store.epoch();
            if (epoch == null) {
                continue;
            }
            StoreMeter.Reading reading =
                    new StoreMeter.Reading(now, health.log().commits(), epoch, store.usage());
            StoreMeter meter = meters.get(i);
            if (meter != null && meter.follows(reading)) {
                meter.add(reading);
            } else if (store.state() == StoreHealth.State.CURRENT
                    && !epoch.images().running()
                    && !epoch.collection().busy()) {
                meters.put(i, new StoreMeter(reading));
            }
        }
        if (!meters.isEmpty()) {
            sizeIfDue(meters.firstEntry().getValue().head(), now);
        }
    }

    /** What all the mount's requests so far cost, before any free tier. */
    public double requestsUsd(Health health) {
        List<Prices> lists = prices.get();
        double usd = 0;
        for (int i = 0; i < lists.size(); i++) {
            RetryingStore.Usage made = health.stores().get(i).usage();
            usd +=
                    lists.get(i)
                            .usd(
                                    new Usage.Requests(
                                            Part.REQUESTS,
                                            (double) made.writes(),
                                            (double) made.lists(),
                                            (double) made.reads(),
                                            0));
        }
        return usd;
    }

    /** Null until the mount has settled. */
    public @Nullable Projection project(Health health) {
        List<Prices> lists = prices.get();
        synchronized (this) {
            return meters.isEmpty() || sizeBytes == 0 ? null : project(health, lists);
        }
    }

    /** What the model expects of one store in a month like the time so far. */
    synchronized Optional<Usage> expect(Health health) {
        return meters.isEmpty() || sizeBytes == 0
                ? Optional.empty()
                : Optional.of(month(observation(health)));
    }

    private Observation observation(Health health) {
        StoreMeter first = meters.firstEntry().getValue();
        return new Observation(
                first.measurement((double) sizeBytes),
                Observation.checkpointSeconds(
                        first.head().processor(), health.checkpoints().period()),
                Text.seconds(first.head().retention().window()),
                Text.seconds(setup.imageEvery()));
    }

    private Usage month(Observation observation) {
        Batching batching = CostCommand.batching(setup.limits());
        Duration retain = Observation.duration(observation.retainSeconds());
        return new GinjaModel(
                        new WorkloadOptions().workload(observation),
                        Deployment.of(setup.imageEvery(), retain, setup.limits().uploaders())
                                .withHeartbeat(setup.heartbeat()),
                        new GinjaModel.Counted(
                                batching,
                                observation.measurement().logObjectsPerSecond().orElse(0)))
                .month(batching);
    }

    private Projection project(Health health, List<Prices> lists) {
        StoreMeter first = meters.firstEntry().getValue();
        Observation observation = observation(health);
        Batching batching = CostCommand.batching(setup.limits());
        Usage expected = month(observation);
        List<Projection.Store> stores = new ArrayList<>();
        for (int i = 0; i < lists.size(); i++) {
            // A store that has been away all along will get what the others do.
            Usage.Requests requests = meters.getOrDefault(i, first).requestsAMonth();
            Prices list = lists.get(i);
            stores.add(
                    new Projection.Store(
                            list.name(),
                            list.title(),
                            list.usd(expected.withRequests(List.of(requests))),
                            list.usd(requests),
                            requests.puts(),
                            requests.lists(),
                            requests.gets(),
                            expected.storedBytes()));
        }
        return new Projection(
                stores.stream().mapToDouble(Projection.Store::monthlyUsd).sum(),
                first.seconds(),
                stores,
                observation,
                Text.seconds(batching.batchTimeout()),
                Text.seconds(batching.safetyTimeout()),
                Text.seconds(setup.heartbeat()));
    }

    /** At first, and then after an image. */
    private void sizeIfDue(RootEntry head, long now) {
        if (sizing == null
                || (head.index() != sizedEntry
                        && now - sizedNanos >= LEAST_BETWEEN_SIZINGS.toNanos()
                        && sizing.await(Duration.ZERO))) {
            sizedNanos = now;
            sizedEntry = head.index();
            sizing = Task.start(setup.platform(), "sizing", () -> size(head.processor()));
        }
    }

    private long size(String processor) {
        sizeBytes = DatabaseSize.bytes(setup.disk(), setup.processors().named(processor));
        return sizeBytes;
    }
}
