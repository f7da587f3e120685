package ginja.cli.metrics;

import ginja.cli.config.ListenAddress;
import ginja.core.platform.Platform;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Watches a mount for {@code --metrics}, from before its first check until the process ends. */
public final class Monitor {
    /** What one scrape shows. */
    record Reading(
            Path mountpoint,
            Instant started,
            MountFigures mount,
            Map<String, Duration> timeInState) {}

    /** Scrapes are too far apart to see a short stall. */
    private static final Duration SAMPLE = Duration.ofMillis(500);

    private final Platform platform;
    private final Path mountpoint;
    private final Instant started;
    private final Map<String, Duration> timeInState = new HashMap<>();
    private volatile Supplier<MountFigures> source = () -> MountFigures.starting(List.of());
    private long sampledNanos;

    Monitor(Platform platform, Path mountpoint) {
        this.platform = platform;
        this.mountpoint = mountpoint;
        this.started = platform.now();
        this.sampledNanos = platform.nanoTime();
    }

    /** Without an address, it starts no thread and loads nothing of the Prometheus client. */
    public static Monitor start(
            @Nullable ListenAddress address, Platform platform, Path mountpoint) {
        Monitor monitor = new Monitor(platform, mountpoint);
        if (address != null) {
            MetricsServer.start(address, monitor::read);
            platform.start("monitor", monitor::sample);
        }
        return monitor;
    }

    public void watch(Supplier<MountFigures> mount) {
        source = mount;
    }

    /** The time since the last reading counts for the state that this one finds. */
    synchronized Reading read() {
        MountFigures mount = source.get();
        long now = platform.nanoTime();
        timeInState.merge(mount.state(), Duration.ofNanos(now - sampledNanos), Duration::plus);
        sampledNanos = now;
        return new Reading(mountpoint, started, mount, Map.copyOf(timeInState));
    }

    private void sample() {
        while (true) {
            platform.sleep(SAMPLE);
            read();
        }
    }
}
