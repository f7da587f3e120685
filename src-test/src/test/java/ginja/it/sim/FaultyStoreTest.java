package ginja.it.sim;

import ginja.core.store.ObjectStore;
import ginja.it.store.ObjectStoreContract;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/** With its faults off, the simulator's store behaves like the real ones. */
class FaultyStoreTest extends ObjectStoreContract {
    private final Map<String, ModelBucket> buckets = new HashMap<>();

    @Override
    protected ObjectStore open(String name) {
        ModelBucket bucket =
                buckets.computeIfAbsent(name, unused -> new ModelBucket("bucket", Instant::now));
        return (ObjectStore)
                Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {ObjectStore.class},
                        (proxy, method, arguments) -> call(bucket, method, arguments));
    }

    /** The contract calls from plain threads, so each call is a little run of its own. */
    private synchronized Object call(ModelBucket bucket, Method method, Object[] arguments)
            throws Throwable {
        Scheduler scheduler = new Scheduler(new Dice(1), Switcher.fastest(), null);
        SimProcess process = new SimProcess("client", scheduler, 0);
        Weather weather = new Weather();
        weather.listPageKeys = 2;
        ObjectStore client = new FaultyStore(bucket, weather, process, (key, bytes) -> {});
        AtomicReference<Object> result = new AtomicReference<>();
        Optional<Throwable> failure =
                scheduler.run(
                        process,
                        () -> {
                            try {
                                result.set(method.invoke(client, arguments));
                            } catch (ReflectiveOperationException e) {
                                scheduler.fail(e.getCause());
                            }
                        });
        if (failure.isPresent()) {
            throw failure.get();
        }
        return result.get();
    }
}
