package ginja.it.history;

import ginja.it.harness.Lab;
import ginja.it.harness.Machine;
import ginja.it.harness.Postgres;
import ginja.it.harness.Site;

class PostgresPointInTimeTest extends PointInTimeContract<Postgres> {
    @Override
    protected Machine<Postgres> primary(Lab lab) {
        return Site.withCluster(lab);
    }

    @Override
    protected void checkpoint(Postgres database) {
        database.execute("CHECKPOINT");
    }

    /** One row in each page, so that there is little WAL beside the pages themselves. */
    @Override
    protected void churn(Postgres database) {
        database.execute("UPDATE pgbench_accounts SET filler = 'x' WHERE aid % 100 = 0");
    }
}
