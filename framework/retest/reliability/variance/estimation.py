"""Takes the features through the fit in batches, and then all together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from retest.data.design import Design, effective_number, group_sums
from retest.data.features import is_sparse
from retest.reliability.variance import one_way
from retest.reliability.variance.coefficients import Coefficients, Columns
from retest.reliability.variance.likelihood import LEAST_RESIDUAL, Likelihood
from retest.reliability.variance.reml import Fit, batch_size, fit_each, fit_together
from retest.reliability.variance.uncertainty import Sampling, Uncertainty
from retest.utils.limits import check_values
from retest.utils.threads import map_threads, serial_blas

FEWEST_APART = 10
"""Where most values are tied, an interval needs this many units with another value."""
_BATCH_CELLS = 2**19
_MOST_ROWS_TO_CONDENSE = 4000


@dataclass(frozen=True, eq=False)
class Estimates:
    components: np.ndarray
    """Terms × features."""
    columns: Columns
    variances: np.ndarray
    """Of each feature, about its covariates."""
    whole: Coefficients | None
    """None if no feature varies."""


@dataclass(frozen=True, eq=False)
class _Batch:
    components: np.ndarray
    columns: Columns
    variances: np.ndarray
    n_apart: np.ndarray


def estimate(values: Any, likelihood: Likelihood, design: Design, level: float) -> Estimates:
    (n_rows, n_features), sampling = values.shape, Sampling.of(design)
    values = values.tocsc() if is_sparse(values) else values
    fit, step = _fitter(likelihood, design, n_features)

    coefficients = partial(Coefficients, likelihood.model, 10 * likelihood.least_residual)

    def analyse(start: int) -> _Batch:
        given = _dense(values[:, start : start + step])
        n_apart = _units_apart(given, design.units)
        adjusted, variances = _adjusted(given, likelihood)
        constant = variances == 0
        adjusted /= np.sqrt(variances + constant)
        if constant.any():  # Any values will do, since their scale is 0.
            noise = likelihood.adjusted(np.random.default_rng(0).normal(size=(n_rows, 1)))
            adjusted[:, constant] = noise / noise.std()
        fitted = fit(adjusted)
        with np.errstate(all="ignore"):
            uncertainty = Uncertainty(fitted, sampling, level)
            own = coefficients(uncertainty, variances, n_apart >= FEWEST_APART)
            columns = own.columns() | own.tests()
        for name, column in columns.items():
            column[constant] = 0 if name == "sem" else np.nan
        return _Batch(own.components, columns, variances, n_apart * ~constant)

    batches = map_threads(analyse, range(0, n_features, step), "Features")
    variances = np.concatenate([batch.variances for batch in batches])
    whole = None
    if variances.any():
        with serial_blas():
            together = fit_together(likelihood, _condensed(values, likelihood, variances.sum()))
        with np.errstate(all="ignore"):
            uncertainty = Uncertainty(together, sampling, level, effective_number(variances))
        n_apart = sum(batch.n_apart.sum(keepdims=True) for batch in batches)
        scale = variances.sum(keepdims=True)
        whole = coefficients(uncertainty, scale, np.asarray(n_apart) >= FEWEST_APART)
    return Estimates(
        np.hstack([batch.components for batch in batches]),
        {name: np.concatenate([b.columns[name] for b in batches]) for name in batches[0].columns},
        variances,
        whole,
    )


def _fitter(
    likelihood: Likelihood, design: Design, n_features: int
) -> tuple[Callable[[np.ndarray], Fit], int]:
    """The quicker way to fit, and how many features to give it at a time."""
    is_small = len(design) * design.n_items <= one_way.MOST_CELLS
    is_plain = likelihood.n_terms == 2 and likelihood.least_residual == LEAST_RESIDUAL
    if is_plain and is_small and n_features > design.n_items:
        with serial_blas():
            return one_way.OneWay(likelihood), max(_BATCH_CELLS // len(design), 1)
    return partial(fit_each, likelihood), batch_size(likelihood)


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if is_sparse(values) else np.ascontiguousarray(values, float)


def _adjusted(values: np.ndarray, likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """With their variances, which are 0 where the covariates leave only rounding error."""
    shifted = values - values[0]
    adjusted = likelihood.adjusted(shifted)
    before, after = (np.einsum("rf,rf->f", part, part) for part in (shifted, adjusted))
    return adjusted, np.where(after > 1e-24 * before, after / len(values), 0)


def _units_apart(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """If a feature's floor or ceiling holds half of its values: how many units have another."""
    found = np.full(values.shape[1], FEWEST_APART)
    for end in (values.min(axis=0), values.max(axis=0)):
        apart = values != end
        crowded = np.flatnonzero(2 * apart.sum(axis=0, dtype=np.int32) <= len(values))
        if len(crowded):
            n_apart = np.count_nonzero(group_sums(apart[:, crowded], units), axis=0)
            found[crowded] = np.minimum(found[crowded], n_apart)
    return found


def _condensed(values: Any, likelihood: Likelihood, total: float) -> np.ndarray:
    """Adjusted columns with a mean variance of 1, whose products of rows are those of the values.

    Nothing else matters to a joint fit, so no more columns than rows are needed.
    """
    n_rows, n_features = values.shape
    if n_features <= 2 * n_rows or n_rows > _MOST_ROWS_TO_CONDENSE:
        check_values("The measurements", n_rows * n_features, 24)
        columns = _adjusted(_dense(values), likelihood)[0]
    else:
        products, step = np.zeros((n_rows, n_rows)), max(_BATCH_CELLS // n_rows, 512)
        for start in range(0, n_features, step):
            part = values[:, start : start + step]
            part = _dense(part) if is_sparse(part) else part
            part = likelihood.adjusted(np.subtract(part, part[0], dtype=float))
            products += part @ part.T
        sizes, vectors = np.linalg.eigh(products)
        columns = vectors * np.sqrt(np.maximum(sizes, 0))
    columns *= np.sqrt(columns.shape[1] / total)
    return columns
