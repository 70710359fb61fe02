"""The built-in factorizers, a file each."""

from retest.interfaces import Factorizer, hookimpl
from retest_plugins.factorizers.als import Als
from retest_plugins.factorizers.biases_only import BiasesOnly
from retest_plugins.factorizers.dummy import Dummy
from retest_plugins.factorizers.file_majority import FileMajority
from retest_plugins.factorizers.nonnegative_als import NonnegativeAls
from retest_plugins.factorizers.propagation import Propagation


@hookimpl
def retest_components() -> list[type[Factorizer]]:
    return [Als, BiasesOnly, Dummy, FileMajority, NonnegativeAls, Propagation]
