# @package _global_
# Bridgeford et al., Figure 1 A to D: statistics and power against noise, in five settings.
task: study.figure1
repetitions: 500
levels: 15
n_resamples: 99
