package ginja.core.format;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The images that a restore of the newest of them reads, from its dump on. Numbers that follow one
 * another are kept as one run, so a root entry stays tiny and a collector needs no manifest.
 */
public record Chain(List<Run> runs) {
    public static final Chain EMPTY = new Chain(List.of());
    private static final int MAX_LINKS = 1000;

    /** That many images of one epoch. */
    public record Run(ImageId first, int count) {
        ImageId at(int offset) {
            return new ImageId(first.epoch(), first.number() + offset);
        }
    }

    public Chain with(ImageId child) {
        List<Run> longer = new ArrayList<>(runs);
        Run last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
        if (last != null && last.at(last.count()).equals(child)) {
            longer.set(runs.size() - 1, new Run(last.first(), last.count() + 1));
        } else {
            longer.add(new Run(child, 1));
        }
        return new Chain(List.copyOf(longer));
    }

    /** Oldest first. */
    public List<ImageId> images() {
        return runs.stream()
                .flatMap(run -> IntStream.range(0, run.count()).mapToObj(run::at))
                .toList();
    }

    void encode(ObjectWriter out) {
        out.putList(
                runs,
                (run, to) -> {
                    run.first().encode(to);
                    to.putInt(run.count());
                });
    }

    static Chain decode(ObjectReader in) {
        return new Chain(
                in.getList(
                        MAX_LINKS, from -> new Run(ImageId.decode(from), from.getInt(MAX_LINKS))));
    }
}
