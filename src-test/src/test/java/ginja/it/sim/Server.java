package ginja.it.sim;

import ginja.core.disk.Disk;
import ginja.core.platform.Mutex;

/** The model database's clients. They do as many operations as they are asked for, then idle. */
final class Server {
    private final Mount mount;
    private final Scheduler scheduler;
    private final Dice dice;
    private final Settings settings;
    private final Engine engine;
    private final Mutex mutex;
    private final Mutex.Signal asked;
    private int operationsLeft;
    private int operationsUnderWay;

    Server(Mount mount, Disk disk) {
        this.mount = mount;
        this.scheduler = mount.world.scheduler;
        this.dice = scheduler.dice;
        this.settings = mount.world.settings;
        this.engine = new Engine(mount, disk);
        this.mutex = mount.process.newMutex();
        this.asked = mutex.newSignal();
        for (int i = 0; i < settings.clients(); i++) {
            int client = i;
            mount.start("client " + client, () -> serve(client, new FileWork(mount, disk, client)));
        }
    }

    void work(int operations) {
        operationsLeft += operations;
        mount.start("driver", () -> mutex.run(asked::wakeAll));
    }

    void checkpoint() {
        engine.checkpoint();
    }

    boolean isIdle() {
        return operationsLeft + operationsUnderWay == 0;
    }

    void stop() {
        operationsLeft = 0;
        mount.world.await(this::isIdle, "the database to stop");
        engine.stop();
    }

    private void serve(int client, FileWork files) {
        while (true) {
            if (operationsLeft == 0) {
                mutex.run(
                        () -> {
                            if (operationsLeft == 0) {
                                asked.await();
                            }
                        });
                continue;
            }
            operationsLeft--;
            operationsUnderWay++;
            if (dice.percent(30)) {
                scheduler.suspend(dice.spread(Dice.MILLISECOND, settings.thinkNanos()));
            }
            operate(client, files);
            operationsUnderWay--;
            if (isIdle()) {
                mount.world.announce();
            }
        }
    }

    private void operate(int client, FileWork files) {
        if (dice.percent(settings.breakPercent())) {
            scheduler.narrate(() -> mount.process.name + " makes a bulk load");
            engine.bulkLoad(dice.percent(30));
            if (dice.percent(30)) {
                mount.flush();
            }
        } else if (dice.percent(12)) {
            engine.checkpoint();
        } else if (!dice.percent(settings.filePercent())) {
            engine.transact(client);
        } else if (dice.percent(10)) {
            files.writeShared();
        } else {
            files.changeSomething();
        }
    }
}
