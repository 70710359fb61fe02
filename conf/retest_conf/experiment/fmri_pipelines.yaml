# @package _global_
# Bridgeford et al., Figures 2, 3A and 5: 192 fMRI pipelines, from the authors' scores.
task: study.fmri_pipelines
