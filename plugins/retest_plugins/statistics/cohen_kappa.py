"""Cohen's kappa."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from retest.interfaces import Design, NotApplicableError, Statistic
from retest_plugins.statistics._agreement import Agreement, Scale

_MOST_RATERS = 12
_SCALES: dict[str, Scale] = {"none": "nominal", "linear": "linear", "quadratic": "quadratic"}


@dataclass(frozen=True)
class CohenKappa(Agreement):
    """Cohen's kappa: agreement on categories beyond chance, given each rater's own habits.

    1 − the mean disagreement of two raters on an item / that on two items drawn at random. The
    raters are the sessions. By `weights`, a disagreement is 1 ("none"), the difference of the
    codes ("linear") or its square ("quadratic"). With more raters, both are added up over all
    pairs of raters (Conger's kappa). A pair uses the items that both rated.
    """

    name = "cohen_kappa"
    reference = (
        "Cohen (1960), A coefficient of agreement for nominal scales, Educational and "
        "Psychological Measurement 20:37"
    )

    weights: Literal["none", "linear", "quadratic"] = "none"

    def __post_init__(self) -> None:
        self.require(self.weights in _SCALES, "weights", "'none', 'linear' or 'quadratic'")

    @property
    def title(self) -> str:
        return "Cohen's kappa" + ("" if self.weights == "none" else f" ({self.weights} weights)")

    @property
    def definition(self) -> str:
        kind = "" if self.weights == "none" else f"{self.weights} "
        return (
            f"1 − the {kind}disagreement of pairs of raters / that of independent raters like them"
        )

    @property
    def scale(self) -> Scale:
        return _SCALES[self.weights]

    @property
    def uses_sessions(self) -> bool:
        return True

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * (sizes - 1)

    def settle(self, data: np.ndarray, design: Design) -> tuple[Statistic, list[str]]:
        if design.sessions is None or design.sessions.max() >= _MOST_RATERS:
            raise NotApplicableError(
                f"{self.title} needs to know who gave each rating, among at most {_MOST_RATERS} "
                "raters. Name them as the sessions, or use the statistic 'fleiss_kappa' or "
                "'krippendorff_alpha'."
            )
        return self, []

    def terms(self, moments: np.ndarray, design: Design) -> np.ndarray:
        """For each pair of raters: the disagreement, then the moments of one and of the other."""
        assert design.sessions is not None
        table = np.zeros(
            (design.n_items, *moments.shape[1:-1], design.sessions.max() + 1, moments.shape[-1])
        )
        table[design.items, ..., design.sessions, :] = moments
        first, second = (table[..., raters, :] for raters in np.triu_indices(table.shape[-2], 1))
        both = first[..., :1] * second[..., :1]
        observed = _between(first, second)[..., None]
        return np.concatenate([observed, first * both, second * both], axis=-1)

    def disagreements(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = np.split(totals[..., 1:], 2, axis=-1)
        expected = _between(first, second) / np.maximum(first[..., 0], 1)
        return totals[..., 0].sum(axis=-1), expected.sum(axis=-1)


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The squared distances from each of some points to each of others, from their moments."""
    squares = first[..., 0] * second[..., 1] + first[..., 1] * second[..., 0]
    total = squares - 2 * np.einsum("...d,...d->...", first[..., 2:], second[..., 2:])
    return total * (total > 1e-13 * squares)
