# @package _global_
# Bridgeford et al., Figure 1 E: the published comparison test beside the paired jackknife.
task: study.figure1e
repetitions: 100
size_repetitions: 500
levels: 15
n_resamples: 100
