# @package _global_
# Bridgeford et al., Figures 3B, 3C and 6: edge transforms, and fMRI against dMRI.
task: study.connectomes
studies: [BNU1, KKI2009]
