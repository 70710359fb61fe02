"""The leading eigenvectors of diag(variances) − LᵀL, for many small L at once."""

import numpy as np

_HEAD = 6  # axes that are solved for directly, beyond the rank of L
_MOST_STEPS = 50


def leading_without(variances: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, and unit eigenvectors as rows. `variances` fall, and `lost` stacks the L.

    The eigenvalue μ exceeds all but the first few variances. Given μ, the other coordinates follow
    from the first few, which leaves a small problem. Its Rayleigh quotient is Newton's next μ.
    """
    if lost.shape[1] > lost.shape[2]:
        lost = np.asarray(np.linalg.qr(lost, mode="r"))
    rank = lost.shape[1]
    head, tail = np.split(lost, [rank + _HEAD], axis=2)
    first, others = np.diag(variances[: head.shape[2]]), variances[head.shape[2] :]
    values, vectors = _leading(first - head.mT @ head)
    axes = np.zeros((len(lost), len(variances)))
    axes[:, : len(first)] = vectors
    rounding = 1e-14 * variances[0] + np.finfo(float).tiny
    moving = np.arange(len(lost) if len(others) else 0)
    for _ in range(_MOST_STEPS):
        if not len(moving):
            break
        scaled = tail / np.maximum(values[moving, None] - others, rounding)[:, None]
        damped = np.linalg.solve(np.eye(rank) + scaled @ tail.mT, head)
        reached, vectors = _leading(first - head.mT @ damped)
        rest = -((damped @ vectors[..., None]).mT @ scaled)[:, 0]
        squares = 1 + np.einsum("ij,ij->i", rest, rest)
        axes[moving] = np.hstack([vectors, rest]) / np.sqrt(squares)[:, None]
        shortfall = reached - values[moving]
        values[moving] += shortfall / squares
        if (done := shortfall <= 100 * rounding * squares).any():
            moving, head, tail = moving[~done], head[~done], tail[~done]
    return values, axes * np.copysign(1, axes[:, :1])


def _leading(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrices)
    return values[:, -1], vectors[:, :, -1]
