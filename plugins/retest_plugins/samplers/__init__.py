"""The built-in samplers, a file each."""

from retest.interfaces import Sampler, hookimpl
from retest_plugins.samplers.adaptive import Adaptive
from retest_plugins.samplers.complete_columns import CompleteColumns
from retest_plugins.samplers.complete_rows import CompleteRows
from retest_plugins.samplers.random_subjects import RandomSubjects
from retest_plugins.samplers.random_unreal import RandomUnreal
from retest_plugins.samplers.rfnt_l import RfntL
from retest_plugins.samplers.rfnt_s import RfntS
from retest_plugins.samplers.rfnu import Rfnu


@hookimpl
def retest_components() -> list[type[Sampler]]:
    return [
        Adaptive,
        CompleteColumns,
        CompleteRows,
        RandomSubjects,
        RandomUnreal,
        RfntL,
        RfntS,
        Rfnu,
    ]
