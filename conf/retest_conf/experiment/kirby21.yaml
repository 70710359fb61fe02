# @package _global_
# Preprocessing choices on the Kirby21 time series, and windows as repeats.
task: study.kirby21
steps: [trend, motion, global, filter]
windows: [2, 4]
