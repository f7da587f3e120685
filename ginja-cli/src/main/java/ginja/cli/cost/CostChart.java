package ginja.cli.cost;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.text.StringEscapeUtils;

/** Draws a report's cost against commits at risk, as SVG. The points are evenly spaced. */
final class CostChart {
    private static final int WIDTH = 800;
    private static final int HEIGHT = 440;
    private static final int LEFT = 80;
    private static final int RIGHT = WIDTH - 30;
    private static final int TOP = 90;
    private static final int BOTTOM = HEIGHT - 65;
    private static final String CURVE = "#1f6fb2";
    private static final String CHOSEN = "#b5500f";

    private final CostReport report;
    private final List<CostReport.Point> points;
    private final BigDecimal step;
    private final int steps;
    private final StringBuilder svg = new StringBuilder();

    private CostChart(CostReport report) {
        this.report = report;
        this.points = report.curve();
        double most =
                points.stream()
                        .mapToDouble(CostReport.Point::monthlyUsd)
                        .reduce(Math.max(0.05, report.monthlyUsd()), Math::max);
        this.step = roundStep(most / 5);
        this.steps = (int) Math.floor(most / step.doubleValue()) + 1;
    }

    static String svg(CostReport report) {
        return new CostChart(report).draw();
    }

    private String draw() {
        add(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' width='%1$d' height='%2$d' font-family='sans-serif' font-size='13'>",
                WIDTH, HEIGHT);
        add("<rect width='100%%' height='100%%' fill='white'/>");
        String title = "A month on " + CostText.titles(report);
        text(LEFT, 28, "font-size='17' font-weight='bold'", title);
        text(LEFT, 50, "fill='#555'", subtitle());
        axes();
        chosen();
        curve();
        add("</svg>");
        return svg.toString();
    }

    private String subtitle() {
        return CostText.database(report.inputs())
                + (report.model().equals("published")
                        ? "; the published model"
                        : "; a batch waits at most "
                                + Figures.time(report.settings().batchTimeoutSeconds()));
    }

    private void axes() {
        for (int i = 0; i <= steps; i++) {
            double usd = step.multiply(BigDecimal.valueOf(i)).doubleValue();
            level(y(usd), i == 0 ? "stroke='#555'" : "stroke='#e3e3e3'");
            String label = step.scale() > 0 ? Figures.dollars(usd) : "$" + Figures.count(usd);
            text(LEFT - 8, y(usd) + 4, "text-anchor='end' fill='#555'", label);
        }
        for (int i = 0; i < points.size(); i++) {
            String label = Figures.count(points.get(i).commitsAtRisk());
            text(x(i), BOTTOM + 20, "text-anchor='middle' fill='#555'" + smallIfCrowded(), label);
        }
        text(
                (LEFT + RIGHT) / 2.0,
                BOTTOM + 48,
                "text-anchor='middle'",
                "commits at risk, with B and S one above that");
    }

    /** The legend is above the plot, where no curve can cross it. */
    private void chosen() {
        String dashed = "stroke='%s' stroke-dasharray='6 4'".formatted(CHOSEN);
        level(y(report.monthlyUsd()), dashed);
        add("<line x1='%d' x2='%d' y1='68' y2='68' %s/>", LEFT, LEFT + 26, dashed);
        text(
                LEFT + 34,
                72,
                "fill='%s'".formatted(CHOSEN),
                "%s at B = %d, S = %d"
                        .formatted(
                                Figures.dollars(report.monthlyUsd()),
                                report.settings().batch(),
                                report.settings().safety()));
    }

    private void curve() {
        add(
                "<polyline fill='none' stroke='%s' stroke-width='2' points='%s'/>",
                CURVE,
                IntStream.range(0, points.size())
                        .mapToObj(
                                i ->
                                        String.format(
                                                Locale.ROOT,
                                                "%.1f,%.1f",
                                                x(i),
                                                y(points.get(i).monthlyUsd())))
                        .collect(Collectors.joining(" ")));
        for (int i = 0; i < points.size(); i++) {
            double usd = points.get(i).monthlyUsd();
            add("<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>", x(i), y(usd), CURVE);
            String label = usd < 100 ? Figures.dollars(usd) : "$" + Figures.count(usd);
            text(x(i) + 1, y(usd) - 9, "fill='%s'%s".formatted(CURVE, smallIfCrowded()), label);
        }
    }

    private String smallIfCrowded() {
        return points.size() > 12 ? " font-size='10'" : "";
    }

    private double x(int index) {
        return LEFT + (RIGHT - LEFT) * (index + 0.3) / points.size();
    }

    private double y(double usd) {
        return BOTTOM - (BOTTOM - TOP) * usd / (steps * step.doubleValue());
    }

    /** The least of 1, 2 or 5 times a power of ten that is as large. */
    private static BigDecimal roundStep(double least) {
        int power = (int) Math.floor(Math.log10(least));
        return IntStream.of(1, 2, 5, 10)
                .mapToObj(digit -> BigDecimal.valueOf(digit).scaleByPowerOfTen(power))
                .filter(candidate -> candidate.doubleValue() >= least)
                .findFirst()
                .orElseThrow()
                .stripTrailingZeros();
    }

    private void level(double y, String style) {
        add("<line x1='%d' x2='%d' y1='%.1f' y2='%3$.1f' %4$s/>", LEFT, RIGHT, y, style);
    }

    private void text(double x, double y, String style, String words) {
        add(
                "<text x='%.1f' y='%.1f' %s>%s</text>",
                x, y, style, StringEscapeUtils.escapeXml10(words));
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private void add(String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
