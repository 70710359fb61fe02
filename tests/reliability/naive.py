"""Plain loops, written from the formulas, that the fast paths are held to."""

from itertools import permutations

import numpy as np


def distances(X):
    X = np.asarray(X, float).reshape(len(X), -1)
    return np.array([[np.sqrt(sum((a - b) ** 2)) for b in X] for a in X])


def pairs(items):
    return [(a, b) for a, b in permutations(range(len(items)), 2) if items[a] == items[b]]


def pair_weight(item, items, by_item):
    size = np.sum(items == item)
    return 1 / (size * (size - 1)) if by_item else 1


def discriminability(d, items, strata=None, sessions=None, by_item=False):
    """With `sessions`, rivals come from the repeat's own."""
    items = np.asarray(items)
    strata, sessions = (
        np.zeros(len(items)) if x is None else np.asarray(x) for x in (strata, sessions)
    )
    scores, weights = [], []
    for a, b in pairs(items):
        others = d[a, (items != items[a]) & (strata == strata[a]) & (sessions == sessions[b])]
        if strata[a] == strata[b] and len(others):
            scores.append(np.mean((others > d[a, b]) + 0.5 * (others == d[a, b])))
            weights.append(pair_weight(items[a], items, by_item))
    return np.average(scores, weights=weights)


def dbicc(d, items, by_item=False):
    between = d[items[:, None] != items]
    weights = [pair_weight(items[a], items, by_item) for a, _ in pairs(items)]
    return 1 - np.average([d[pair] ** 2 for pair in pairs(items)], weights=weights) / np.mean(
        between**2
    )


def disco(d, items):
    n, names = len(items), np.unique(items)
    within = sum(d[items == i][:, items == i].sum() / (2 * sum(items == i)) for i in names)
    return (d.sum() / (2 * n) - within) / (len(names) - 1) / (within / (n - len(names)))


def centred(d, biased):
    n, rows = len(d), d.sum(axis=1)
    if biased:
        return d - rows[:, None] / n - rows / n + d.sum() / n**2
    return (d - (rows[:, None] + rows) / (n - 2) + d.sum() / (n - 1) / (n - 2)) * (1 - np.eye(n))


def dcorr(d, items, biased=False):
    A, B = centred(d, biased), centred((items[:, None] != items) * 1.0, biased)
    q = np.sum(A * B) / np.sqrt(np.sum(A * A) * np.sum(B * B))
    return np.sqrt(q) if biased else q


def hsic(d, items):
    h = np.median(d[np.triu_indices(len(d), 1)]) or 1
    return dcorr(1 - np.exp(-(d**2) / (2 * h * h)), items)


def fingerprint(d, items, sessions=None):
    rows = np.arange(len(items))
    if sessions is None:
        searches = [(a, rows != a) for a in rows if sum(items == items[a]) > 1]
    else:
        searches = [(a, sessions == sessions[b]) for a, b in pairs(items)]
    return np.mean(
        [
            np.mean(items[pool & (d[a] == d[a, pool].min())] == items[a])
            for a, pool in searches
            if pool.sum() > 1
        ]
    )


def squares(X, items):
    within = sum(((X[items == i] - X[items == i].mean(0)) ** 2).sum(0) for i in np.unique(items))
    return within, ((X - X.mean(0)) ** 2).sum(0)


def i2c2(X, items, sessions=None):
    if sessions is not None:
        X = np.array([x - X[sessions == s].mean(0) for x, s in zip(X, sessions, strict=True)])
    within, total = map(np.sum, squares(X, items))
    return 1 - within / (len(X) - len(set(items))) / (total / (len(X) - 1))


def icc(X, items):
    sizes, (within, total) = np.unique(items, return_counts=True)[1], squares(X, items)
    n, k = len(X), len(sizes)
    B, W, k0 = (total - within) / (k - 1), within / (n - k), (n - sum(sizes**2) / n) / (k - 1)
    return np.mean((B - W) / (B + (k0 - 1) * W))


def picc(X, items):
    return icc(np.linalg.svd(X - X.mean(0))[0][:, :1], items)


def jackknife(value_of, items):
    """The values without each item, in order of first appearance, and their standard error."""
    left = np.array([value_of(items != item) for item in dict.fromkeys(items)])
    return left, np.sqrt((len(left) - 1) * np.var(left))
