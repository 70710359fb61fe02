# @package _global_
# Barghi et al.: every figure and Table I, with the baselines and our default model added.
task: study.barghi
repetitions: 5
