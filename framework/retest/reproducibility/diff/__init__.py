"""Comparing two output trees."""

from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.result import TreeDiff
from retest.reproducibility.diff.trees import diff_trees

__all__ = ["Comparison", "TreeDiff", "diff_trees"]
