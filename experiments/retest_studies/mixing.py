"""The published comparison test for many draws at once.

Panel E scores over a million mixed samples, each with new distances. These are the paper's five
statistics for stacks of balanced, tie-free samples; tests hold them equal to the plugins.
"""

from typing import Any

import numpy as np

from retest.interfaces import resampling_pvalue

STATISTICS = ("discriminability", "picc", "i2c2", "fingerprint", "kernel")


def mixed(sample: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Copies of a sample in which each row is a convex combination of two distinct rows."""
    rows = sample.reshape(-1, sample.shape[-1])
    one = rng.integers(len(rows), size=(draws, len(rows)))
    other = (one + rng.integers(1, len(rows), one.shape)) % len(rows)
    mixes = rows[other] + rng.random((*one.shape, 1)) * (rows[one] - rows[other])
    return mixes.reshape(draws, *sample.shape)


def pvalues(observed: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[float]:
    """The one-sided p of each statistic, from both pipelines' draws × statistics, as in mgc."""
    later = np.triu_indices(len(first), 1)
    gaps = first[:, None] - second
    null = np.concatenate([gaps[later], -gaps[later[::-1]]])
    return [resampling_pvalue(share, len(first)) for share in (null >= observed - 1e-11).mean(0)]


def scores(samples: np.ndarray) -> np.ndarray:
    """Samples × `STATISTICS`, from samples × items × repeats × features.

    The kernel statistic is MMD² for two items and HSIC for more, both unbiased.
    """
    n_samples, n_items, repeats, width = samples.shape
    centred = samples - samples.mean(axis=(1, 2), keepdims=True)
    residuals = centred - centred.mean(axis=2, keepdims=True)
    total, within = (
        (rows := part.reshape(n_samples, -1, width)).mT @ rows for part in (centred, residuals)
    )
    variances, axes = np.linalg.eigh(total)
    on_axis = np.einsum("si,sij,sj->s", axes[..., -1], within, axes[..., -1])
    between, noise = (variances[:, -1] - on_axis) / (n_items - 1), on_axis / n_items / (repeats - 1)
    picc = (between - noise) / (between + (repeats - 1) * noise)
    share = np.trace(within, axis1=1, axis2=2) / variances.sum(axis=1)
    i2c2 = 1 - share * (n_items * repeats - 1) / (n_items * (repeats - 1))
    same = np.kron(np.eye(n_items), np.ones((repeats, repeats))).astype(np.int32)
    # One sample's distances at a time, in single precision, stay in the processor's cache.
    each = [_from_distances(sample, same) for sample in centred.astype(np.float32)]
    discriminability, fingerprint, kernel = np.transpose(each)
    return np.column_stack([discriminability, picc, i2c2, fingerprint, kernel])


def _from_distances(sample: np.ndarray, same: np.ndarray) -> tuple[float, float, float]:
    n_items, repeats, width = sample.shape
    size = n_items * repeats
    within_pairs, between_pairs = size * (repeats - 1), size * (size - repeats)
    squares: Any = sum(np.square(x[:, None] - x) for x in sample.reshape(size, width).T.copy())

    # Floats from 0 up sort as their bits do, so the last bit can carry the label through a sort.
    ordered = np.sort(squares.view(np.int32) & ~1 | same)
    rank_sum = (ordered & 1).sum(axis=0, dtype=np.int32) @ np.arange(size)
    discriminability = 1 - (rank_sum / within_pairs - repeats / 2) / (size - repeats)

    blocks = squares.reshape(n_items, repeats, n_items, repeats)
    found = np.count_nonzero(np.einsum("iaib->aib", blocks) == blocks.min(axis=0))
    fingerprint = (found - size) / within_pairs

    # The flat matrix holds each distance twice, after the diagonal's zeros.
    middle = size + size * (size - 1) // 2
    flat = np.partition(squares.ravel(), middle)
    median = (np.sqrt(flat[:middle].max()) + np.sqrt(flat[middle])) / 2
    apart = 1 - np.exp(squares * (-0.5 / median**2))
    rows = apart.sum(axis=1).astype(float)
    total, within = rows.sum(), np.einsum("iaib->i", apart.reshape(blocks.shape)).sum(dtype=float)
    kernel = 2 * ((total - within) / between_pairs - within / within_pairs)
    if n_items > 2:
        spread = np.vdot(apart, apart) + (total**2 / (size - 1) - 2 * rows @ rows) / (size - 2)
        kernel *= np.sqrt(within_pairs * (size - repeats) / (size - 1) / spread) / 2
    return discriminability, fingerprint, kernel
