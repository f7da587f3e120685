package ginja.it.sim;

import ginja.core.platform.Mutex;
import java.util.ArrayList;
import java.util.List;

/** An unfair, reentrant lock for fibers. A cycle of waiters fails the run. */
final class SimMutex implements Mutex {
    private final SimProcess process;
    private final Scheduler scheduler;
    private final List<Fiber> waiters = new ArrayList<>(0);
    private Fiber owner;
    private int holds;

    SimMutex(SimProcess process) {
        this.process = process;
        this.scheduler = process.scheduler;
    }

    @Override
    public void lock() {
        process.step();
        acquire();
        holds++;
    }

    @Override
    public void unlock() {
        if (!scheduler.hasEnded() && --holds == 0) {
            release();
        }
    }

    @Override
    public Signal newSignal() {
        List<Fiber> sleepers = new ArrayList<>(0);
        return new Signal() {
            @Override
            public void await(long nanos) {
                Fiber self = requireOwner();
                int held = holds;
                holds = 0;
                release();
                sleepers.add(self);
                scheduler.suspend(nanos);
                sleepers.remove(self);
                acquire();
                holds = held;
            }

            @Override
            public void wakeAll() {
                requireOwner();
                sleepers.forEach(scheduler::wake);
                sleepers.clear();
            }

            @Override
            public void wakeOne() {
                requireOwner();
                if (!sleepers.isEmpty()) {
                    scheduler.wake(sleepers.remove(scheduler.dice.below(sleepers.size())));
                }
            }
        };
    }

    private Fiber requireOwner() {
        if (owner != scheduler.current()) {
            throw new AssertionError(scheduler.current() + " uses a signal without its mutex");
        }
        return owner;
    }

    private void acquire() {
        Fiber self = scheduler.current();
        while (owner != null && owner != self) {
            for (SimMutex next = this;
                    next != null && next.owner != null;
                    next = next.owner.wantedMutex) {
                if (next.owner == self) {
                    scheduler.fail(
                            Violation.ofProgress("deadlock between " + self + " and " + owner));
                    break;
                }
            }
            self.wantedMutex = this;
            waiters.add(self);
            scheduler.suspend(Long.MAX_VALUE);
            self.wantedMutex = null;
        }
        owner = self;
    }

    private void release() {
        owner = null;
        if (!waiters.isEmpty()) {
            scheduler.wake(waiters.remove(scheduler.dice.below(waiters.size())));
        }
    }
}
