"""What can be said of many values from the same items, though the best was picked by looking."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from retest.inference.jackknife import Interval, Jackknife
from retest.utils.threads import serial_blas

_DRAWS = 4000
_GRID, _EM_STEPS = 300, 40
_MOST_CELLS = 2 * 10**9  # pipelines² × draws; beyond that, Bonferroni's bound stands in


class Contest:
    """Testable values, best first. A draw Z holds their errors, with the jackknife's covariance."""

    def __init__(self, jackknives: Sequence[Jackknife]) -> None:
        self.jackknives, self.size = jackknives, len(jackknives)
        self.values = np.array([jackknife.value for jackknife in jackknives])
        deviations = np.array([jackknife.deviations for jackknife in jackknives])
        with serial_blas():
            self.covariance = deviations @ deviations.T

    @cached_property
    def _draws(self) -> np.ndarray:
        """Through the symmetric root, which does not depend on the order of the items."""
        normals = np.random.default_rng(0).normal(size=(_DRAWS // 2, self.size))
        with serial_blas():
            variances, axes = np.linalg.eigh(self.covariance)
            draws = normals @ ((axes * np.sqrt(np.maximum(variances, 0))) @ axes.T)
        return np.concatenate([draws, -draws])

    @cached_property
    def _gap_errors(self) -> np.ndarray:
        """The standard error of each difference; 0 where it is only rounding."""
        variances = self.covariance.diagonal()
        squares = variances[:, None] + variances - 2 * self.covariance
        return np.sqrt(np.where(squares > 1e-12 * variances.max(), squares, 0))

    def strongest_rival(self, index: int) -> int:
        """The one that is ahead of it by the most standard errors; else the best."""
        gaps = self.values - self.values[index]
        errors = self._gap_errors[index]
        leads = np.divide(gaps, errors, out=np.zeros(self.size), where=errors > 0)
        return int(leads.argmax()) if leads.max() > 0 else 0

    @cached_property
    def _greatest_leads(self) -> np.ndarray | None:
        """Values × draws: by how many standard errors chance puts some rival ahead of each."""
        if self.size <= 2 or self.size**2 * _DRAWS > _MOST_CELLS:
            return None
        draws = np.ascontiguousarray(self._draws.T, np.float32)
        errors = np.where(self._gap_errors > 0, self._gap_errors, np.inf).astype(np.float32)
        return np.array(
            [
                ((draws - own) / error[:, None]).max(axis=0)
                for own, error in zip(draws, errors, strict=True)
            ]
        )

    def corrected_pvalue(self, index: int, pvalue: float) -> float:
        """From the two-sided p-value against its strongest rival: that some rival is better.

        The truly best is rejected only if one of its own comparisons errs, whoever happens to win.
        """
        bound = (self.size - 1) * pvalue / 2
        if (leads := self._greatest_leads) is not None and pvalue > 0:
            reached = np.count_nonzero(leads[index] >= -ndtri(pvalue / 2))
            bound = min(bound, (reached + 1) / (_DRAWS + 1))
        return float(np.clip(bound, pvalue, 1))

    def level_for_all_pairs(self, confidence_level: float) -> float:
        """The level of each difference's interval at which they all hold together."""
        level = 1 - (1 - confidence_level) / max(self.size * (self.size - 1) / 2, 1)
        if (leads := self._greatest_leads) is not None:
            critical = np.quantile(leads.max(axis=0), confidence_level)
            level = float(np.clip(2 * ndtr(critical) - 1, confidence_level, level))
        return level

    def _likely_truths(self) -> np.ndarray:
        """Values that would look like these once noise is added: quantiles of their deconvolution.

        Shrinking them all alike would pull a clear leader into the pack, and one broken pipeline
        would stop the rest from shrinking. Kiefer and Wolfowitz's mixture, by EM, does neither.
        """
        if not np.ptp(self.values):
            return self.values
        grid, step = np.linspace(self.values[0], self.values[-1], _GRID, retstep=True)
        variance = (self.covariance.trace() - self.covariance.sum() / self.size) / (self.size - 1)
        likelihood = np.exp(-((self.values[:, None] - grid) ** 2) / (2 * max(variance, step**2)))
        weights = np.full(_GRID, 1 / _GRID)
        for _ in range(_EM_STEPS):
            joint = likelihood * weights
            weights = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
        return grid[np.searchsorted(weights.cumsum(), (np.arange(self.size) + 0.5) / self.size)]

    @cached_property
    def _orders(self) -> np.ndarray:
        """In each draw, who comes first, second, …"""
        return np.argsort(-(self._likely_truths() + self._draws), axis=1, kind="stable")

    @cached_property
    def luck(self) -> np.ndarray:
        """For each place: how much of the value that reaches it is chance, on average."""
        return np.take_along_axis(self._draws, self._orders, axis=1).mean(axis=0).round(12)

    def winners_interval(self, own: Interval, confidence_level: float) -> Interval:
        """`own`, with its lower end put about the value without its luck."""
        best = self.jackknives[0]
        if self.luck[0] <= 0:
            return own
        value = best.value - self.luck[0]
        # A winner's own standard error tends to be low too.
        usual_error = np.sqrt(self.covariance.diagonal()[self._orders[:, 0]].mean())
        stretch = max(usual_error / best.standard_error, 1) if best.standard_error else 1
        unlucky = replace(
            best, value=value, replicates=value + stretch * (best.replicates - best.value)
        )
        low = np.minimum(unlucky.interval(confidence_level).low, own.low - self.luck[0])
        if np.isfinite(best.bounds).all():  # At the ceiling, a logit stretches any error to 0.
            margin = ndtri((1 + confidence_level) / 2) * usual_error
            low = np.maximum(low, own.low - self.luck[0] - margin)
        return Interval(float(np.maximum(low, best.bounds[0])), own.high)
