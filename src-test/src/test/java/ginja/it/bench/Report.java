package ginja.it.bench;

import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One section's page of the docs, shown as it grows. */
final class Report {
    private record Point(String workload, Spread ratio) {}

    private record Figure(String title, String script) {}

    private final StringBuilder text = new StringBuilder();
    private final Map<String, List<Point>> series = new LinkedHashMap<>();
    private final Set<String> workloads = new LinkedHashSet<>();
    private Figure figure;

    void paragraph(String words) {
        add((text.isEmpty() ? "" : "\n") + words + "\n");
    }

    void table(String... headings) {
        add("\n");
        row((Object[]) headings);
        add("|---".repeat(headings.length) + "|\n");
    }

    void row(Object... cells) {
        add(Stream.of(cells).map(String::valueOf).collect(Collectors.joining(" | ", "| ", " |\n")));
    }

    void plot(String rival, String workload, Spread ratio) {
        workloads.add(workload);
        series.computeIfAbsent(rival, name -> new ArrayList<>()).add(new Point(workload, ratio));
    }

    /** A page has at most one. */
    void figure(String title, String gnuplotScript) {
        figure = new Figure(title, gnuplotScript);
    }

    void write(Lab lab, Path directory, String name) throws IOException {
        Files.createDirectories(directory);
        if (!series.isEmpty()) {
            figure("The ratios of the table", gnuplotScript());
        }
        if (figure != null) {
            Path script = Files.writeString(lab.path("plot"), figure.script());
            Files.writeString(
                    directory.resolve(name + ".svg"), lab.check(Command.of("gnuplot", script)));
            paragraph("![%s](%s.svg)".formatted(figure.title(), name));
        }
        Files.writeString(directory.resolve(name + ".md"), text);
    }

    private String gnuplotScript() {
        List<String> order = List.copyOf(workloads);
        StringBuilder script =
                new StringBuilder(
                        """
            set terminal svg size 1100,460 font 'sans,11' background 'white'
            set key above
            set bmargin 4.5
            set for [i=1:8] linetype i pointtype 7
            set for [i=9:16] linetype i pointtype 4
            set grid ytics
            set bars 0
            set ylabel 'throughput, as a ratio to the bare directory'
            set xrange [-0.5:%.1f]
            set yrange [0:*]
            """
                                .formatted(order.size() - 0.5));
        script.append(
                order.stream()
                        .map(
                                name ->
                                        "\"%s\" %d"
                                                .formatted(
                                                        name.replace(", ", "\\n"),
                                                        order.indexOf(name)))
                        .collect(Collectors.joining(", ", "set xtics (", ")\n")));
        script.append(
                series.keySet().stream()
                        .map("'-' with yerrorbars pointsize 0.6 title '%s' noenhanced"::formatted)
                        .collect(Collectors.joining(", ", "plot ", "\n")));
        int place = 0;
        for (List<Point> points : series.values()) {
            double shift = 0.6 * ((place++ + 0.5) / series.size() - 0.5);
            for (Point point : points) {
                Spread ratio = point.ratio();
                script.append(
                        "%f %f %f %f%n"
                                .formatted(
                                        order.indexOf(point.workload()) + shift,
                                        ratio.median(),
                                        ratio.quantile(0.25),
                                        ratio.quantile(0.75)));
            }
            script.append("e\n");
        }
        return script.toString();
    }

    private void add(String more) {
        text.append(more);
        System.out.print(more);
    }
}
