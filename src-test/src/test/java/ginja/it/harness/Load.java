package ginja.it.harness;

/** Clients that work on a database until its server goes away. */
public interface Load<D extends Database> {
    /** Returns once that many more commits have been acknowledged. */
    void awaitMore(int commits);

    /** Checks the recovered database, and counts the acknowledged commits that it lacks. */
    long lostIn(D recovered);

    /** Known once the server has gone away. */
    long acknowledged();
}
