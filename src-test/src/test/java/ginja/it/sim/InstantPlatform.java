package ginja.it.sim;

import ginja.core.platform.Mutex;
import ginja.core.platform.Platform;
import java.time.Duration;
import java.time.Instant;

/** Runs every task on the spot, so that a checker can restore the store between two steps. */
final class InstantPlatform implements Platform, Mutex, Mutex.Signal {
    @Override
    public long nanoTime() {
        return 0;
    }

    @Override
    public Instant now() {
        // After every run, so that no target is in the future.
        return SimProcess.CLOCK_START.plus(Duration.ofDays(1));
    }

    @Override
    public int processors() {
        return 2;
    }

    @Override
    public Mutex newMutex() {
        return this;
    }

    @Override
    public void start(String name, Runnable work) {
        work.run();
    }

    @Override
    public void sleep(Duration duration) {
        await();
    }

    @Override
    public byte[] randomBytes(int count) {
        return new byte[count];
    }

    @Override
    public void lock() {}

    @Override
    public void unlock() {}

    @Override
    public Signal newSignal() {
        return this;
    }

    @Override
    public void await(long nanos) {
        throw new AssertionError("a reader of a faultless store has nothing to wait for");
    }

    @Override
    public void wakeAll() {}

    @Override
    public void wakeOne() {}
}
