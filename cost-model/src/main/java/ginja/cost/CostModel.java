package ginja.cost;

import java.util.List;
import java.util.stream.IntStream;

/** One database's use of a store, for any choice of batching. */
public interface CostModel {
    Usage month(Batching batching);

    Recovery recovery(Batching batching, Prices prices);

    /** While the database is at work. */
    double peakCommitsPerSecond();

    /** For any store but the one whose log a standby reads. */
    default CostModel unread() {
        return this;
    }

    /** Each store gets all, and the first serves the standby. */
    default List<Bill> bills(Batching batching, List<Prices> stores) {
        return IntStream.range(0, stores.size())
                .mapToObj(i -> Bill.of((i == 0 ? this : unread()).month(batching), stores.get(i)))
                .toList();
    }

    default double usd(Batching batching, List<Prices> stores) {
        return bills(batching, stores).stream().mapToDouble(Bill::usd).sum();
    }
}
