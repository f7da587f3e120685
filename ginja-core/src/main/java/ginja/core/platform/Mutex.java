package ginja.core.platform;

import java.util.function.Supplier;

/** A reentrant lock. */
public interface Mutex {
    /** Something to wait for while holding the mutex. A waiter may wake early, so it loops. */
    interface Signal {
        void await(long nanos);

        default void await() {
            await(Long.MAX_VALUE);
        }

        void wakeAll();

        /** Enough where any one waiter can do the work. */
        void wakeOne();
    }

    void lock();

    void unlock();

    Signal newSignal();

    default void run(Runnable work) {
        lock();
        try {
            work.run();
        } finally {
            unlock();
        }
    }

    default <T> T get(Supplier<T> work) {
        lock();
        try {
            return work.get();
        } finally {
            unlock();
        }
    }
}
