"""A random-effects model that resembles a pilot, to simulate designs that it did not have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retest.interfaces import Dataset, Statistic, split_by
from retest.reliability.inputs import as_dataset

MOST_DIMENSIONS = 100.0
_FITTED_ITEMS, _FITTED_REPEATS = 120, 4


@dataclass(frozen=True)
class WorkingModel:
    """x = θ + noise · s · ε, with Gaussian θ per item and ε per measurement.

    ln s is the sum of a Gaussian per item and one per measurement: some subjects are always noisy,
    which repeats cannot mend, and some single measurements are, which they can. A number of
    dimensions is the effective one, (Σλ)²/Σλ² over a covariance's eigenvalues.
    """

    signal_dimensions: float
    noise_dimensions: float
    item_spread: float = 0.0
    measurement_spread: float = 0.0
    noise: float = 1.0

    def tuned(self, statistic: Statistic, value: float, seed: int, samples: int) -> "WorkingModel":
        """This model with the noise at which the statistic's mean is `value`, or nearest to it."""
        from scipy.optimize import brentq

        rng = np.random.default_rng(seed)
        parts = [self._parts(_normals(100, 2, self._width, rng)) for _ in range(samples)]
        labelled = as_dataset(parts[0][1])

        def excess(log_noise: float) -> float:
            draws = ((s + np.exp(log_noise) * e).reshape(-1, self._width) for s, e in parts)
            return (
                np.mean([labelled.with_features(x).estimate(statistic).value for x in draws])
                - value
            )

        low, high = -8.0, 3.0
        if excess(high) >= 0:
            return replace(self, noise=np.exp(high))
        root = low if excess(low) <= 0 else brentq(excess, low, high, xtol=0.005)
        return replace(self, noise=np.exp(root))

    @property
    def _width(self) -> int:
        return round(2 * max(self.signal_dimensions, self.noise_dimensions) - 1)

    def _parts(self, normals: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        from scipy.fft import idct

        def shaped(values: np.ndarray, dimensions: float) -> np.ndarray:
            variances = ((dimensions - 1) / (dimensions + 1)) ** np.arange(self._width)
            scaled = values[..., : self._width] * np.sqrt(variances / variances.sum())
            return idct(scaled, norm="ortho")  # a rotation, which gives every feature a share

        centres, errors, per_item, per_measurement = normals
        scales = np.exp(self.item_spread * per_item + self.measurement_spread * per_measurement)
        return shaped(centres, self.signal_dimensions), scales * shaped(
            errors, self.noise_dimensions
        )


def _normals(items: int, repeats: int, width: int, rng: np.random.Generator) -> list[np.ndarray]:
    shapes = (items, 1, width), (items, repeats, width), (items, 1, 1), (items, repeats, 1)
    return [rng.normal(size=shape) for shape in shapes]


def draw(
    models: Sequence[WorkingModel],
    agreement: float,
    items: int,
    repeats: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Items × repeats × features for each pipeline. Their noises correlate by `agreement`."""
    width = max(model._width for model in models)
    normals = _normals(items, repeats, width, rng)
    drawn: list[np.ndarray] = []
    for model in models:
        if drawn:
            fresh = _normals(items, repeats, width, rng)
            for own, new in zip(normals[1:], fresh[1:], strict=True):
                own[:] = agreement * own + np.sqrt(1 - agreement**2) * new
        signal, errors = model._parts(normals)
        drawn.append(signal + model.noise * errors)
    return drawn


class Repeats:
    """The differences between a pilot's repeats, known from its distances alone."""

    def __init__(self, data: Dataset) -> None:
        repeated = [rows[:_FITTED_REPEATS] for rows in split_by(data.design.items) if len(rows) > 1]
        repeated = repeated[:: -(-len(repeated) // _FITTED_ITEMS)]
        self.items = np.repeat(np.arange(len(repeated)), [len(rows) for rows in repeated])
        self.gram, self.rank = _inner_products(
            data.distances.take(np.concatenate(repeated)).whole()
        )
        self.a, self.b = np.nonzero(np.triu(self.items[:, None] == self.items, 1))
        along = self.gram[self.a] - self.gram[self.b]
        self.with_differences = along[:, self.a] - along[:, self.b]
        self.with_sums = along[:, self.a] + along[:, self.b]
        self.squares = self.with_differences.diagonal()
        self.differ = self.squares > 1e-12 * self.gram.diagonal().mean()

    def agreement(self, other: "Repeats") -> float:
        """How far two pipelines share their noise: squares correlate by its square."""
        if not (self.squares.std() and other.squares.std()):
            return 0.0
        ranks = (each.squares.argsort().argsort() for each in (self, other))
        return float(np.sqrt(np.clip(np.corrcoef(*ranks)[0, 1], 0, 0.99)))

    def model(self) -> WorkingModel:
        """The model with the pilot's dimensions and spreads, by the method of moments."""
        from scipy.special import polygamma

        signal, pairs = self._signal_dimensions(), np.flatnonzero(self.differ)
        items, squares = self.items[self.a[pairs]], self.squares[pairs]
        n_items = len(np.unique(items))
        if n_items < 3:
            return WorkingModel(signal, signal)
        apart = items[:, None] != items
        cosines2 = self.with_differences[np.ix_(pairs, pairs)] ** 2 / np.outer(squares, squares)
        dimensions = 1 / max(cosines2[apart].mean(), 1e-6)
        # Even noise gives ln|a − b|² the variance ψ′(dimensions/2). More than that is spread.
        even = polygamma(1, dimensions / 2) * (1 + n_items**-0.5)
        spread = np.clip(np.log(squares).var(ddof=1) - even, 1e-9, 4)

        # Of the extra variance of |a − b|², single measurements cause the part that also shows in
        # |a|² − |b|² = (a − b)·(a + b). Other items' sums show what that product is by chance.
        uneven = max(squares.var() - np.mean(squares**2) * 2 / (dimensions + 2), 1e-300)
        leans = self.with_sums[np.ix_(pairs, pairs)] ** 2
        shown = leans.diagonal().mean() - leans[apart].mean()
        doubt = leans[apart].std() / np.sqrt(len(self.items) - n_items)
        trust = (uneven / np.hypot(uneven, 3 * doubt)) ** 2  # without evidence, half is single
        single = spread * np.clip(trust * shown / uneven + (1 - trust) / 2, 0, 1)

        kept = np.clip(dimensions, 1, MOST_DIMENSIONS)
        return WorkingModel(signal, kept, np.sqrt((spread - single) / 4), np.sqrt(single / 2))

    def _signal_dimensions(self) -> float:
        """(tr Σ)²/tr Σ², from products between different repeats, in which the noise cancels."""
        first = np.unique(self.items, return_index=True)[1]
        apart = ~np.eye(len(first), dtype=bool)
        products = [self.gram[np.ix_(rows, rows)][apart] for rows in (first, first + 1)]
        trace = self.gram[first, first + 1].mean() - np.mean(products)
        trace_of_square = np.cov(products)[0, 1]
        ratio = trace**2 / trace_of_square if trace_of_square > 0 else MOST_DIMENSIONS
        return float(np.clip(ratio, 1, min(self.rank, MOST_DIMENSIONS)))


def _inner_products(distances: np.ndarray) -> tuple[np.ndarray, int]:
    """Of centred points at these distances, and their rank.

    Where no points have these distances, as for the correlation distance, their roots are used.
    """
    for squares in (distances**2, distances):
        gram = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares) / 2
        spectrum = np.linalg.eigvalsh(gram)
        if spectrum[0] >= -0.01 * spectrum[-1]:
            break
    return gram, max(int(np.sum(spectrum > 1e-9 * spectrum[-1])), 1)
