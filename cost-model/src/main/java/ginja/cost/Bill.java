package ginja.cost;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** One store's month. The lines are at list prices, and the total is what is paid. */
public record Bill(Prices prices, Usage usage, List<Line> lines, double usd) {
    /** Deletes are free, and so not among the {@code requests}. */
    public record Line(Part part, double bytes, double requests, double usd) {
        Line plus(Line other) {
            return new Line(part, bytes + other.bytes, requests + other.requests, usd + other.usd);
        }
    }

    public static Bill of(Usage usage, Prices prices) {
        Map<Part, Line> lines = new EnumMap<>(Part.class);
        for (Usage.Stored stored : usage.stored()) {
            add(lines, new Line(stored.part(), stored.bytes(), 0, prices.usd(stored)));
        }
        for (Usage.Requests asked : usage.requests()) {
            double count = asked.puts() + asked.lists() + asked.gets();
            add(lines, new Line(asked.part(), 0, count, prices.usd(asked)));
        }
        if (usage.egressBytes() > 0) {
            double usd = usage.egressBytes() / Units.GB * prices.rates().egressGb();
            add(lines, new Line(Part.STANDBY_TRAFFIC, usage.egressBytes(), 0, usd));
        }
        return new Bill(prices, usage, List.copyOf(lines.values()), prices.usd(usage));
    }

    /** What the free tier takes off the lines, and rounding adds to them. */
    public double adjustmentUsd() {
        return usd - lines.stream().mapToDouble(Line::usd).sum();
    }

    private static void add(Map<Part, Line> lines, Line line) {
        lines.merge(line.part(), line, Line::plus);
    }
}
