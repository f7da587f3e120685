package ginja.it.sim;

/** One store, with the weather on the way to it. */
record Depot(ModelBucket bucket, Weather weather, StoreWatch watch) {}
