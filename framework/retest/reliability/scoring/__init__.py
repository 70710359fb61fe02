"""`score` and `permutation_test`."""
