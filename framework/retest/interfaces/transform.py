"""The transform interface."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from retest.interfaces.component import Component
from retest.interfaces.features import dense
from retest.measurements import Measurements


@dataclass(frozen=True)
class Transform(Component):
    """A change to the features, made before distances are taken."""

    kind: ClassVar[str] = "transform"
    accepts_sparse: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, X: Any, about: Measurements) -> Any:
        """New features, a row per row of `X`, which is left as it is. `about` has the labels."""

    def uses_sessions(self, about: Measurements) -> bool:
        """If so, labels are permuted only within a session."""
        return False

    def apply(self, data: Measurements) -> Measurements:
        X = self(data.values if self.accepts_sparse else dense(data.values, self.name), data)
        names = data.feature_names if X.shape == data.values.shape else None
        return replace(data, values=X, feature_names=names)


@dataclass(frozen=True)
class Chain(Transform):
    """Several transforms, applied in order."""

    name: ClassVar[str] = "chain"
    accepts_sparse: ClassVar[bool] = True

    steps: tuple[Transform, ...] = ()

    @property
    def label(self) -> str:
        return "+".join(step.label for step in self.steps) or "raw"

    def __call__(self, X: Any, about: Measurements) -> Any:
        data = replace(about, values=X)
        for step in self.steps:
            data = step.apply(data)
        return data.values

    def uses_sessions(self, about: Measurements) -> bool:
        return any(step.uses_sessions(about) for step in self.steps)
