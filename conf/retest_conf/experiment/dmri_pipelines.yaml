# @package _global_
# Bridgeford et al., Figures 3B, 3C and 6: dMRI by atlas and edge transform.
task: study.dmri_pipelines
