package ginja.cost;

/**
 * The price of restoring the newest state once, to a machine in the store's region or elsewhere.
 */
public record Recovery(double bytes, double inRegionUsd, double elsewhereUsd) {}
