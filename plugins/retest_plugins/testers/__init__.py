"""The built-in testers, a file each."""

from retest.interfaces import Tester, hookimpl
from retest_plugins.testers.convex_combination import ConvexCombination
from retest_plugins.testers.paired_jackknife import PairedJackknife
from retest_plugins.testers.permutation import Permutation


@hookimpl
def retest_components() -> list[type[Tester]]:
    return [ConvexCombination, PairedJackknife, Permutation]
