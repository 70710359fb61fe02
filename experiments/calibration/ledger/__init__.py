"""The ledger of claims. Each module but `claims` and `designs` lists its own in `CLAIMS`.

A module imports its neighbours relatively: `from .claims import Claim`. Beside `CLAIMS` it has
`DESCRIPTIVE`: the figures and columns of its tasks that claim nothing, named as in `Claim.covers`.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def modules() -> list[ModuleType]:
    names = [module.name for module in iter_modules(__path__) if module.name != "__main__"]
    found = [import_module(f"{__name__}.{name}") for name in names]
    return [module for module in found if hasattr(module, "CLAIMS")]
