# @package _global_
# The arctan relation to ICC, unbiasedness, and the accuracy bound.
task: study.theory
repetitions: 2000
