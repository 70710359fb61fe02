"""Comparing two output trees."""

from retest.reproducibility.diff.comparing import Comparison as Comparison
from retest.reproducibility.diff.trees import diff_trees as diff_trees
