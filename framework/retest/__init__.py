"""Design reproducible experiments: reliability of measurements, reproducibility of files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from retest.errors import InputError, NotApplicableError, PluginError
from retest.utils.lazy import imported

if TYPE_CHECKING:
    from retest.app.config.groups import register_configs
    from retest.interfaces import hookimpl
    from retest.registry import component, register
    from retest.reliability import compare, permutation_test, rank, score
    from retest.reliability.search.function import search
    from retest.reliability.variance import variance
    from retest.reproducibility import evaluate, sample
    from retest.reproducibility.predict.prediction import predict

# Loaded on first use, so that `retest --help` does not pay for NumPy and SciPy.
_HOMES = {
    "retest.app.config.groups": ("register_configs",),
    "retest.interfaces": ("hookimpl",),
    "retest.registry": ("component", "register"),
    "retest.reliability": ("compare", "permutation_test", "rank", "score"),
    "retest.reliability.search.function": ("search",),
    "retest.reliability.variance": ("variance",),
    "retest.reproducibility": ("evaluate", "sample"),
    "retest.reproducibility.predict.prediction": ("predict",),
}

__all__ = [
    "InputError",
    "NotApplicableError",
    "PluginError",
    "compare",
    "component",
    "evaluate",
    "hookimpl",
    "permutation_test",
    "predict",
    "rank",
    "register",
    "register_configs",
    "sample",
    "score",
    "search",
    "variance",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("retest")
    if name == "sklearn":
        return import_module("retest.sklearn")
    return imported(__name__, name, _HOMES)


def __dir__() -> list[str]:
    return __all__
