"""Where the built-in simulations come from."""

FIGURE_1 = "Bridgeford et al. (2021), PLOS Computational Biology, doi:10.1371/journal.pcbi.1009279"
