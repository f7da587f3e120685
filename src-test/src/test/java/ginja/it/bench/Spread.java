package ginja.it.bench;

import java.util.Collection;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** Some measurements of one thing. */
record Spread(List<Double> sorted) {
    static <T> Spread of(Collection<T> samples, ToDoubleFunction<T> figure) {
        return new Spread(samples.stream().map(figure::applyAsDouble).sorted().toList());
    }

    /** Pairs each sample with the one from its own round. */
    static <T> Spread ofRatios(List<T> samples, List<T> baseline, ToDoubleFunction<T> figure) {
        return of(
                IntStream.range(0, samples.size()).boxed().toList(),
                round ->
                        figure.applyAsDouble(samples.get(round))
                                / figure.applyAsDouble(baseline.get(round)));
    }

    double quantile(double share) {
        double at = share * (sorted.size() - 1);
        double below = sorted.get((int) at);
        return below + (at - (int) at) * (sorted.get((int) Math.ceil(at)) - below);
    }

    double median() {
        return quantile(0.5);
    }

    /** The median, and the quartiles in brackets. */
    String show(int decimals) {
        return "%1$s (%1$s-%1$s)"
                .formatted("%." + decimals + "f")
                .formatted(median(), quantile(0.25), quantile(0.75));
    }
}
