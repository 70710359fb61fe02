# @package _global_
# Bridgeford et al., Figure 4: DCorr with sex and age against each statistic.
task: study.effect_size
