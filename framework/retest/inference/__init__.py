"""Distances by blocks, prepared statistics, the jackknife and permutations."""
