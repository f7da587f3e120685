package ginja.it.bench;

import ginja.it.harness.Child;
import ginja.it.harness.Database;
import ginja.it.harness.Outcome;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** A database engine, as the failover benchmark drives it. Its {@code toString} names it. */
interface Engine<D extends Database> {
    int CLIENTS = 4;

    /** A stopped database of about this many times 200 MB. The load uses a third of it or less. */
    Path template(int size);

    D at(Path directory);

    void start(D database);

    /** Whether its server runs on a standby. */
    boolean isHot();

    void startStandby(D database);

    /** The load reports once a second. */
    Child startLoad(D database, int seconds);

    /** The transactions in each second of a load that has ended. */
    List<Double> rates(Outcome load);

    void changeOnePageInAHundred(D database, int size);

    static List<Double> numbers(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(found -> Double.valueOf(found.group(1)))
                .toList();
    }
}
