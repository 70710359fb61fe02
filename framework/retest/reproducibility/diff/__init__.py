"""Comparing output trees."""

from retest.reproducibility.diff.comparing import Comparison as Comparison
from retest.reproducibility.diff.saving import record_with_pairs as record_with_pairs
from retest.reproducibility.diff.snapshots import save_snapshot as save_snapshot
from retest.reproducibility.diff.snapshots import snapshot_tree as snapshot_tree
from retest.reproducibility.diff.subject import compare_subject as compare_subject
from retest.reproducibility.diff.trees import diff_conditions as diff_conditions
from retest.reproducibility.diff.trees import diff_trees as diff_trees
from retest.results.gate import Gate as Gate
