"""The transform interface."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from retest.data.features import as_accepted
from retest.data.measurements import Measurements
from retest.data.spaces import Grid
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Transform(Component):
    """A change to the features, made before distances are taken."""

    kind: ClassVar[str] = "transform"
    accepts_sparse: ClassVar[bool] = False
    accepts_disk: ClassVar[bool] = False
    """Whether `X` may be a table on disk, because it goes through `by_rows` or `by_columns`."""
    mixes_features: ClassVar[bool] = False
    """Whether a column may no longer be the feature that it was, though there are as many."""

    @abstractmethod
    def __call__(self, X: Any, about: Measurements) -> Any:
        """New features, a row per row of `X`, which is left as it is. `about` has the labels."""

    def uses_sessions(self, about: Measurements) -> bool:
        """If so, labels are permuted only within a session."""
        return False

    @property
    def is_identity(self) -> bool:
        """Whether it changes nothing, and so suits text and distances too."""
        return False

    @property
    def is_fitted(self) -> bool:
        """Whether it learns from the data, which then flatter it."""
        return False

    @property
    def is_supervised(self) -> bool:
        """Whether its fit uses the item labels. It is then scored only on other items."""
        return False

    def transformed(self, data: Measurements, fit_rows: np.ndarray | None = None) -> Measurements:
        """All the measurements. With `fit_rows`, whatever is learnt comes from those alone."""
        data = replace(data, values=as_accepted(data.values, self))
        X = self._values(data, fit_rows)
        keeps_space = X.shape == data.values.shape and not self.mixes_features
        return replace(
            data, values=X, space=data.space if keeps_space else Grid(X.shape[1:], first=0)
        )

    def _values(self, data: Measurements, fit_rows: np.ndarray | None) -> Any:
        return self(data.values, data)


@dataclass(frozen=True)
class FittedTransform(Transform):
    """A transform that learns something from the data, such as each feature's scale."""

    @abstractmethod
    def fit(self, X: Any, about: Measurements) -> Any:
        """What `apply` needs to know. It may use the item labels only if `is_supervised`."""

    @abstractmethod
    def apply(self, fitted: Any, X: Any, about: Measurements) -> np.ndarray:
        """New features for any measurements, which the fit need not have seen."""

    def __call__(self, X: Any, about: Measurements) -> np.ndarray:
        return self.apply(self.fit(X, about), X, about)

    @property
    def is_fitted(self) -> bool:
        return True

    def _values(self, data: Measurements, fit_rows: np.ndarray | None) -> Any:
        if fit_rows is None:
            return self(data.values, data)
        seen = data.take(fit_rows)
        return self.apply(self.fit(seen.values, seen), data.values, data)


@dataclass(frozen=True)
class Chain(Transform):
    """Several transforms, applied in order."""

    name: ClassVar[str] = "chain"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    steps: tuple[Transform, ...] = ()

    @property
    def label(self) -> str:
        return "+".join(step.label for step in self.steps) or "raw"

    @property
    def is_identity(self) -> bool:
        return all(step.is_identity for step in self.steps)

    @property
    def is_fitted(self) -> bool:
        return any(step.is_fitted for step in self.steps)

    @property
    def is_supervised(self) -> bool:
        return any(step.is_supervised for step in self.steps)

    def __call__(self, X: Any, about: Measurements) -> Any:
        return self.transformed(replace(about, values=X)).values

    def transformed(self, data: Measurements, fit_rows: np.ndarray | None = None) -> Measurements:
        for step in self.steps:
            data = step.transformed(data, fit_rows)
        return data

    def uses_sessions(self, about: Measurements) -> bool:
        return any(step.uses_sessions(about) for step in self.steps)
