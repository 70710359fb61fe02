# @package _global_
# Bridgeford et al., Figure 4: effect size against reliability in 23 studies.
task: study.fmri_effect_size
