package ginja.cost;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** What one store holds on average, and is asked in a month. Prices play no part yet. */
public record Usage(List<Stored> stored, List<Requests> requests, double egressBytes) {
    /**
     * Objects that are replaced as they expire.
     *
     * @param replaced how many of them are deleted in a month
     */
    public record Stored(Part part, double bytes, double objects, double replaced) {}

    /** A delete is one request, for up to 1,000 objects. */
    public record Requests(Part part, double puts, double lists, double gets, double deletes) {
        static Requests puts(Part part, double count) {
            return new Requests(part, count, 0, 0, 0);
        }
    }

    public double storedBytes() {
        return stored.stream().mapToDouble(Stored::bytes).sum();
    }

    /** Of one kind, such as {@code Requests::puts}. */
    public double count(ToDoubleFunction<Requests> kind) {
        return requests.stream().mapToDouble(kind).sum();
    }

    public Usage withRequests(List<Requests> others) {
        return new Usage(stored, others, egressBytes);
    }
}
