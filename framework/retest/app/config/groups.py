"""A Hydra config group for each kind of method, generated from the registry."""

from hydra.core.config_store import ConfigStore

from retest.app.config.nesting import Config, escaped
from retest.app.config.schema import options_of
from retest.interfaces import Component
from retest.registry import KINDS, registry

GROUPS = [kind for kind in KINDS if kind != "task"]


def register_configs() -> None:
    """Give your own Hydra app a config group for each kind of method, such as `statistic`.

    Call it before the app starts. Each option holds the parameters of a component with their
    defaults, and `hydra.utils.instantiate` builds it.

    Parameters
    ----------
    None
        It takes every component that is installed or registered.

    Returns
    -------
    None
        The groups are in Hydra's `ConfigStore`.

    Examples
    --------
    >>> import hydra, retest
    >>> retest.register_configs()
    >>> with hydra.initialize(version_base="1.3"):
    ...     config = hydra.compose(overrides=["+transform=log", "transform.offset=1"])
    >>> hydra.utils.instantiate(config.transform).label
    'log(offset=1)'
    """
    for kind in GROUPS:
        for entry in registry().entries(kind):
            node = group_option(entry.component)
            ConfigStore.instance().store(entry.component.name, node, kind, provider="retest")


def group_option(cls: type[Component]) -> Config:
    defaults = {name: option.default for name, option in options_of(cls).items()}
    plain = {name: value for name, value in defaults.items() if _is_plain(value)}
    return {"_target_": "retest.component", "_args_": [cls.kind, cls.name], **escaped(plain)}


def _is_plain(value: object) -> bool:
    """Whether OmegaConf can hold it. Any other default is left to the class."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (str, int, float, bool)
