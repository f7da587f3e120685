package ginja.cli.cost;

import ginja.core.GinjaException;
import ginja.cost.Batching;
import ginja.cost.Budget;
import ginja.cost.CostModel;
import ginja.cost.Prices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a bill is made from.
 *
 * @param assumed the options that were neither given nor measured
 * @param budgetUsd the sum that the batching was chosen for
 */
record Estimate(
        CostModel model,
        Batching batching,
        List<Prices> stores,
        List<String> assumed,
        CostReport.@Nullable Source source,
        @Nullable Double budgetUsd,
        List<String> notes) {

    /** With the tightest batching that the money buys. */
    Estimate within(double usd) {
        Budget budget = new Budget(model, stores);
        Batching tightest = budget.tightest(usd).orElseThrow(() -> tooLittle(usd, budget));
        CostReport.Source predicted =
                source == null
                        ? null
                        : new CostReport.Source(source.from(), source.seconds(), false);
        return new Estimate(model, tightest, stores, assumed, predicted, usd, notes);
    }

    private static GinjaException tooLittle(double usd, Budget budget) {
        return new GinjaException(
                "--budget %s is too little: with the largest batches the bill is still %s a month"
                        .formatted(Figures.dollars(usd), Figures.dollars(budget.cheapestUsd())),
                "raise it, shorten --retain, or see the parts and other providers without --budget");
    }
}
