package ginja.cost;

/**
 * How often a workload makes images, and what is in them.
 *
 * @param changedPages those of an image that is no dump
 * @param links the images of a whole chain, its dump included
 */
record ImageTraffic(double perSecond, double dumpPages, double changedPages, double links) {
    private static final double MAX_REPLAY_BYTES = 1L << 30;
    private static final double MAX_REPLAY_OBJECTS = 20_000;
    private static final double MAX_CHAIN_LINKS = 1000;

    /** A dump takes the place of the image that would make the chain this much larger than one. */
    private static final double MAX_CHAIN_GROWTH = 0.5;

    private static final double PACK_PAGES = 1024;

    /** Where no checkpoint is needed, an image starts at the next of these ticks. */
    private static final double TICK_SECONDS = 1;

    static ImageTraffic of(Workload workload, Deployment deployment, double logObjectsPerSecond) {
        if (workload.commitsPerMinute() == 0) {
            return new ImageTraffic(0, workload.pages(), 0, 1);
        }
        double perSecond = perSecond(workload, deployment, logObjectsPerSecond);
        double changes = workload.commitsPerSecond() / perSecond * workload.pagesPerCommit();
        double changed = Workload.distinctPages(workload.pages(), changes);
        double links = meanRoundedUp(MAX_CHAIN_GROWTH * workload.pages() / changed);
        return new ImageTraffic(
                perSecond, workload.pages(), changed, Math.min(links, MAX_CHAIN_LINKS));
    }

    double dumpsPerSecond() {
        return perSecond / links;
    }

    double packsOfADump() {
        return Math.ceil(dumpPages / PACK_PAGES);
    }

    double packsOfAChange() {
        return meanRoundedUp(changedPages / PACK_PAGES);
    }

    /** No two images are alike, so rounding each one up adds a half on average. */
    private static double meanRoundedUp(double mean) {
        return Math.max(1, mean + 0.5);
    }

    private static double perSecond(
            Workload workload, Deployment deployment, double logObjectsPerSecond) {
        double share = workload.bursts().busyShare();
        double full =
                Math.min(
                        MAX_REPLAY_BYTES
                                / (workload.commitsPerSecond() * workload.logBytesPerCommit()),
                        MAX_REPLAY_OBJECTS / logObjectsPerSecond);
        double step = Math.max(TICK_SECONDS, Units.seconds(workload.checkpointPeriod()));
        double timer = Units.seconds(deployment.imageEvery());
        double alwaysBusy = nextStep(Math.min(timer, full), step);
        double whileBusy = nextStep(Math.min(timer, full * share), step);
        double perBurst = Units.seconds(workload.bursts().busy()) / whileBusy + 1;
        double most = Math.min(1 / alwaysBusy, perBurst / Units.seconds(workload.bursts().every()));
        // An image that is due waits for the next commit.
        return 1
                / (1 / most
                        + Math.exp(-workload.commitsPerSecond() / most)
                                / workload.commitsPerSecond());
    }

    private static double nextStep(double seconds, double step) {
        // Periods that were measured are never whole multiples of one another.
        return Math.max(1, Math.ceil(seconds / step - 0.01)) * step;
    }
}
