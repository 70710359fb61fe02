# @package _global_
# Bridgeford et al.'s genomics recipe, on bulk RNA-seq counts.
task: study.genomics
n_resamples: 9999
