"""scikit-learn's transformers, and plain functions, as transforms."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from retest.data.design import encode
from retest.data.features import is_sparse
from retest.errors import InputError, NotApplicableError
from retest.interfaces import FittedTransform, Measurements, Transform


@dataclass(frozen=True)
class FunctionTransform(Transform):
    """`function(X)`, of all the measurements at once. It is not given their labels."""

    name: ClassVar[str] = "function"

    function: Callable[[np.ndarray], Any]
    shown: str = ""

    @property
    def label(self) -> str:
        return self.shown or getattr(self.function, "__name__", self.name)

    @property
    def mixes_features(self) -> bool:  # type: ignore[override]
        return not isinstance(self.function, np.ufunc)

    def __call__(self, X: np.ndarray, about: Measurements) -> Any:
        return _table(self.function(X.copy()), len(X), self.label)


@dataclass(frozen=True)
class EstimatorTransform(FittedTransform):
    """A copy of a scikit-learn transformer or `Pipeline`, fitted afresh."""

    name: ClassVar[str] = "estimator"

    estimator: Any

    @cached_property
    def label(self) -> str:
        return _label(self.estimator)

    @cached_property
    def is_supervised(self) -> bool:
        """One that is taken for unsupervised never sees the labels, so it cannot leak them."""
        return any(map(_needs_labels, parts(self.estimator)))

    @property
    def accepts_sparse(self) -> bool:  # type: ignore[override]
        tags = _tags(self.estimator)
        return bool(tags and tags.input_tags.sparse)

    @property
    def mixes_features(self) -> bool:  # type: ignore[override]
        from sklearn.base import OneToOneFeatureMixin

        return not all(isinstance(step, OneToOneFeatureMixin) for step in _steps(self.estimator))

    def fit(self, X: Any, about: Measurements) -> Any:
        estimator = _fresh(self.estimator)
        labels = [encode(about.items)[0]] if self.is_supervised else []
        with _failing(self.label, X):
            estimator.fit(self._copy(X, about), *labels)
        return estimator

    def apply(self, fitted: Any, X: Any, about: Measurements) -> Any:
        with _failing(self.label, X):
            return _table(fitted.transform(self._copy(X, about)), X.shape[0], self.label)

    def _copy(self, X: Any, about: Measurements) -> Any:
        """With the features' names, for an estimator that may choose columns by them."""
        from sklearn.compose import ColumnTransformer

        chooses = any(isinstance(part, ColumnTransformer) for part in parts(self.estimator))
        if not (chooses and about.space.is_named) or is_sparse(X):
            return X.copy()
        return pd.DataFrame(X, columns=about.space.names_of(np.arange(X.shape[1])), copy=True)


def adapted_transform(given: Any) -> Any:
    """A transformer or a function as a `Transform`. Anything else comes back as it is."""
    if isinstance(given, type) and hasattr(given, "fit"):
        raise InputError(f"Give an instance, {given.__name__}(), as the transform.")
    if isinstance(given, Transform | type):
        return given
    if not hasattr(given, "fit"):
        return FunctionTransform(given) if callable(given) else given
    adapted = EstimatorTransform(given)
    # Some have `transform` only once they are fitted.
    if hasattr(given, "transform") or hasattr(getattr(given, "estimator", None), "transform"):
        return adapted
    if adapted.is_supervised or not hasattr(given, "fit_transform"):
        raise InputError(
            f"'{adapted.label}' has no method `transform`, so it gives no features for new items. "
            "If it is a Pipeline that ends in a predictor, give pipeline[:-1]."
        )

    def embed(X: np.ndarray) -> Any:
        with _failing(adapted.label, X):
            return _fresh(given).fit_transform(X)

    return FunctionTransform(embed, adapted.label)


def parts(estimator: Any) -> list[Any]:
    """An estimator, and all those inside it."""
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(p for p in inner if hasattr(p, "fit") and not isinstance(p, type))]


def _needs_labels(estimator: Any) -> bool:
    if (tags := _tags(estimator)) and tags.target_tags.required:
        return True
    # Selectors and searches leave that to the function that they score by.
    if any(getattr(estimator, name, None) for name in ("score_func", "scoring")):
        return True
    _, *others = inspect.signature(estimator.fit).parameters.values()
    return any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in others)


def _tags(estimator: Any) -> Any:
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    are_tagged = all(isinstance(step, BaseEstimator) for step in _steps(estimator))
    return get_tags(estimator) if are_tagged else None


def _steps(estimator: Any) -> list[Any]:
    """Those of a `Pipeline` that do something; any other estimator is its own one step."""
    steps = getattr(estimator, "named_steps", {"": estimator}).values()
    return [step for step in steps if hasattr(step, "fit")]


def _fresh(estimator: Any) -> Any:
    """An unfitted copy that gives the same numbers every time."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    for part in parts(copy):
        if getattr(part, "random_state", 0) is None:
            part.random_state = 0
    return copy


def _label(estimator: Any) -> str:
    names = (
        " ".join(repr(step).split()) if hasattr(step, "get_params") else type(step).__name__
        for step in _steps(estimator)
    )
    label = "+".join(name.removesuffix("()") for name in names)
    return re.sub(" at 0x[0-9A-Fa-f]+", "", label) or "raw"


@contextmanager
def _failing(label: str, X: Any) -> Iterator[None]:
    """A ValueError is how scikit-learn says that data do not suit an estimator."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise NotApplicableError(
            f"The transform '{label}' failed on {X.shape[0]:,} measurements of {X.shape[1]:,} "
            f"features: {error}"
        ) from error
    except TypeError as error:
        raise InputError(
            f"The transform '{label}' failed: {error}. If its fit needs the items, declare it as "
            "fit(self, X, y), without a default for y."
        ) from error


def _table(values: Any, n_rows: int, label: str) -> Any:
    """A row per measurement. With no feature left, all measurements are alike."""
    if is_sparse(values):
        from scipy.sparse import csr_array

        values = csr_array(values)
    else:
        values = np.asarray(values)
    if values.shape[:1] != (n_rows,) or values.dtype.kind not in "biuf":
        raise InputError(
            f"The transform '{label}' must return a row of real numbers for each of the "
            f"{n_rows:,} measurements, but gave shape {values.shape} of type {values.dtype}."
        )
    return np.zeros((n_rows, 1)) if 0 in values.shape else values.reshape(n_rows, -1)
