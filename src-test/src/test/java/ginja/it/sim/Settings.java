package ginja.it.sim;

import ginja.core.format.KeyObject;
import ginja.core.log.Limits;
import java.time.Duration;
import java.util.List;

/** What a seed fixes for its whole run: Ginja's options, the workload and the scheduling. */
record Settings(
        Limits limits,
        Duration imageEvery,
        boolean online,
        String passphrase,
        int clients,
        long thinkNanos,
        int filePercent,
        int breakPercent,
        int preemptPercent,
        Duration retain,
        boolean forbidsDeletes,
        Jumps jumps) {
    /** Whose clock may jump. If both did, history could expire by right. */
    enum Jumps {
        NONE,
        WRITERS,
        STORE
    }

    static final KeyObject.Cost CHEAP_KEY = new KeyObject.Cost(8, 1, 1);

    static Settings pick(Dice dice) {
        int safety = dice.oneOf(1, 1, 2, 3, 5, 20);
        Limits limits =
                new Limits(
                        1 + dice.below(safety),
                        Duration.ofMillis(dice.oneOf(10, 200, 3000)),
                        safety,
                        Duration.ofMillis(dice.oneOf(50, 1000, 20_000)),
                        dice.oneOf(1, 2, 2, 4),
                        dice.oneOf(500, 4000, 20_000_000),
                        dice.oneOf(6000, 20_000, 44_000_000, 44_000_000));
        return new Settings(
                limits,
                Duration.ofMillis(dice.oneOf(1, 1000, 30_000, 3_600_000)),
                dice.percent(30),
                dice.percent(15) ? "passphrase" : null,
                1 + dice.below(Layout.MAX_CLIENTS),
                dice.oneOf(2, 100, 2000) * Dice.MILLISECOND,
                dice.oneOf(10, 50, 85),
                dice.oneOf(0, 0, 2, 6),
                dice.oneOf(0, 1, 2, 6),
                Duration.ofMillis(dice.oneOf(0, 0, 2000, 40_000, 604_800_000)),
                dice.percent(5),
                dice.oneOf(
                        List.of(Jumps.NONE, Jumps.NONE, Jumps.NONE, Jumps.WRITERS, Jumps.STORE)));
    }
}
