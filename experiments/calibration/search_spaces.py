"""Spaces of pipelines for `search.py`, simulated and real, as each pipeline's distances."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from retest.io import ReadOptions, read_measurements
from retest.reliability import dataset

SHAPE = (2, 2, 2, 4, 3)
N_ITEMS, N_FEATURES = 200, 30
ITEMS = np.repeat(np.arange(N_ITEMS), 2)
CELLS = np.array(list(product(*map(range, SHAPE))))


@dataclass(frozen=True)
class Space:
    shape: tuple[int, ...]
    """The number of options at each stage."""
    items: np.ndarray
    distances: list[np.ndarray]


def _distances(X: np.ndarray, items: np.ndarray, **how: str) -> np.ndarray:
    return dataset(X, items, **how).distances.whole().astype(np.float32)


def _noise(rng: np.random.Generator, *more: int) -> np.ndarray:
    return rng.normal(size=(*more, len(ITEMS), N_FEATURES))


def _signal(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=(N_ITEMS, N_FEATURES))[ITEMS]


def additive(rng: np.random.Generator, scale: float = 1.0) -> Iterator[np.ndarray]:
    """Each option adds a noise of its own, and so does each pipeline. Scans differ in quality."""
    signal, shared = _signal(rng), 0.6 * _noise(rng)
    quality = scale * rng.lognormal(0, 0.25, (len(ITEMS), 1))
    added = [rng.uniform(0.1, 0.55, (size, 1, 1)) * _noise(rng, size) for size in SHAPE]
    for cell in CELLS:
        own = sum(noises[option] for noises, option in zip(added, cell, strict=True))
        yield signal + quality * (shared + own + 0.2 * _noise(rng))


def unstructured(rng: np.random.Generator, spread: float = 0.15) -> Iterator[np.ndarray]:
    """Stages say nothing of a pipeline's quality, and half of its noise is its own."""
    signal, shared = _signal(rng), _noise(rng)
    for level in rng.lognormal(0.3, spread, len(CELLS)):
        yield signal + level * (shared + _noise(rng)) / np.sqrt(2)


def bad_scans(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each stage has an artefact in a tenth of the scans. Removing it adds noise to all."""
    signal, shared = _signal(rng), 0.7 * _noise(rng)
    added = []
    for size in SHAPE:
        artefact = rng.exponential(1.5, (len(ITEMS), 1)) * (rng.random((len(ITEMS), 1)) < 0.1)
        removed = np.linspace(0, 0.9, size)[:, None, None]
        price = rng.uniform(0.2, 0.6) * removed * _noise(rng)
        added.append((1 - removed) * artefact * _noise(rng) + price)
    for cell in CELLS:
        yield signal + shared + sum(own[option] for own, option in zip(added, cell, strict=True))


def time_series(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Connectomes from series with drift, a global signal and spikes, which are really cleaned."""
    n_scans, points, regions = len(ITEMS), 100, 24
    mixing = np.eye(regions) + 0.15 * rng.normal(size=(regions, regions))
    mixing = mixing + 0.055 * rng.normal(size=(N_ITEMS, regions, regions))[ITEMS]
    mixing += 0.05 * rng.normal(size=mixing.shape)
    series = rng.normal(size=(n_scans, points, regions)) @ mixing
    time = np.linspace(-1, 1, points)[:, None]
    spikes = rng.random((n_scans, points, 1)) < rng.beta(0.5, 20, (n_scans, 1, 1))
    series += time * rng.normal(0, 0.5, (n_scans, 1, regions))
    series += rng.lognormal(-1.2, 0.6, (n_scans, 1, 1)) * rng.normal(size=(n_scans, points, 1))
    series += 2 * spikes * rng.normal(size=series.shape)
    for detrend, centre, scrub, size in product((0, 1), (0, 1), (0, 1), (15, 18, 21, 24)):
        own = series[..., :size] - series[..., :size].mean(axis=1, keepdims=True)
        own = own - detrend * time * (time.T @ own) / (time.T @ time)
        own = (own - centre * own.mean(axis=2, keepdims=True)) * (1 - scrub * spikes)
        own /= np.linalg.norm(own, axis=1, keepdims=True)
        edges = (own.mT @ own)[:, *np.triu_indices(size, 1)]
        yield from (edges, rankdata(edges, axis=1), np.sign(edges) * np.sqrt(np.abs(edges)))


KINDS: dict[str, Callable[[np.random.Generator], Iterator[np.ndarray]]] = {
    "additive stages": additive,
    "near the ceiling": partial(additive, scale=0.65),
    "bad scans": bad_scans,
    "time series": time_series,
    "no structure": unstructured,
    "no structure, close": partial(unstructured, spread=0.05),
}


def simulated(kind: str, seed: int) -> Space:
    versions = KINDS[kind](np.random.default_rng(seed))
    return Space(SHAPE, ITEMS, [_distances(X, ITEMS) for X in versions])


def kirby21(data: Path) -> Space:
    """Four steps of cleaning, on or off, with two transforms and three distances."""
    steps = (
        {"detrend": True},
        {"confounds": "rp_*.txt"},
        {"global_signal": True},
        {"band_pass": (0.01, 0.1), "tr": 2.0},
    )
    found = []
    for chosen in product(*(({}, step) for step in steps)):
        cleaning = {key: value for step in chosen for key, value in step.items()}
        pattern = "visit_{session}/{item}/tc.txt"
        options = ReadOptions(pattern=pattern, missing="drop_features", **cleaning)
        scans = read_measurements(data / "kirby21_mricloud", options)
        found += _each_way(scans.values, scans.items, ("raw", "rank"))
    return Space((2, 2, 2, 2, 2, 3), scans.items, found)


def bnu1(data: Path) -> Space:
    """Graphs with their weakest edges cut at eight levels, four transforms and three distances."""
    graphs = read_measurements(data / "corr_connectomes/fmri_cpac/BNU1", ReadOptions(nodes=70))
    found, X = [], graphs.values
    for share in np.arange(8) / 8:
        kept = np.where(np.quantile(X, share, axis=1, keepdims=True) <= X, X, 0)
        found += _each_way(kept, graphs.items, ("raw", "rank", "log", "unit"))
    return Space((8, 4, 3), graphs.items, found)


def _each_way(X: np.ndarray, items: np.ndarray, transforms: tuple[str, ...]) -> list[np.ndarray]:
    ways = product(transforms, ("euclidean", "manhattan", "correlation"))
    return [_distances(X, items, transform=t, distance=d) for t, d in ways]
