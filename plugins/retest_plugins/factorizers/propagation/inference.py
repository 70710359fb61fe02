"""Passing probabilities forward through the files, and evidence back."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from retest_plugins.factorizers.propagation.candidates import LEVELS, SLOTS, Candidates
from retest_plugins.factorizers.propagation.hypotheses import (
    CONSTANT,
    RATES,
    TABLES,
    Route,
    first_prior,
    learn_prior,
)
from retest_plugins.factorizers.propagation.lookalikes import lookalike_votes

PASSES = 4
_FIRST_NOISE = 0.03
_PARENTS = 3
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Posterior:
    """What a 0/1 matrix says of its cells and of how its files depend on each other."""

    probabilities: np.ndarray
    noise: float
    parents: np.ndarray
    """For each file, the few that it depends on most. The number of files stands for none."""
    slopes: np.ndarray
    """How much each parent's bit raises the probability of the file's."""


@dataclass(frozen=True, eq=False)
class Pass:
    """The outcome of one pass forward. Each array has a row per file."""

    predicted: np.ndarray
    """P(z = 1) from the earlier files."""
    beliefs: np.ndarray
    """P(z = 1) from those and the cell itself, with a spare last row for no parent."""
    likelihoods: np.ndarray
    """Of each hypothesis, up to a factor per file."""
    varies: np.ndarray
    """The probability that the file is not constant."""
    parents: np.ndarray
    slopes: np.ndarray


def infer(known: np.ndarray, passes: int = PASSES) -> Posterior:
    """Fit the model by turns: infer the bits, then learn the noise and the prior from them."""
    seen = ~np.isnan(known)
    votes, prior, noise = lookalike_votes(known), first_prior(len(known)), _FIRST_NOISE
    for passes_left in reversed(range(passes)):
        found = forward(known, votes, prior, noise)
        bits = backward(known, found, noise)
        if passes_left:
            flips = np.abs(bits - known)[seen].sum()
            noise = (flips + 0.02) / (seen.sum() + 1)
            prior = learn_prior(prior, found.likelihoods, found.varies)
    return Posterior(np.where(seen, known, _noisy(bits, noise)), noise, found.parents, found.slopes)


def forward(known: np.ndarray, votes: np.ndarray, prior: np.ndarray, noise: float) -> Pass:
    """Weigh the hypotheses for each file in turn, and average what they predict."""
    n_files, n_subjects = known.shape
    found = Pass(
        predicted=np.empty(known.shape),
        beliefs=np.zeros((n_files + 1, n_subjects)),
        likelihoods=np.empty(prior.shape[1:]),
        varies=np.empty(n_files),
        parents=np.empty((n_files, _PARENTS), dtype=int),
        slopes=np.empty((n_files, _PARENTS)),
    )
    by_rate = _noisy(RATES, noise)
    if_same, if_differs = TABLES.T
    by_table = _noisy(if_same + LEVELS[:, None] * (if_differs - if_same), noise)
    log_rates, log_tables = np.log([1 - by_rate, by_rate]), np.log(np.r_[1 - by_table, by_table])
    odds = np.exp(_evidence(known, noise))
    candidates, varies = Candidates(n_files, n_subjects), 0.5

    for file, row in enumerate(known):
        # How well each rate, and each table on each candidate, explains the cells seen.
        subjects = np.flatnonzero(~np.isnan(row))
        differs = row[subjects].astype(int)
        candidates.hold(SLOTS, votes[file])
        rate_fits = np.bincount(differs, minlength=2) @ log_rates
        table_fits = candidates.count(subjects, differs) @ log_tables
        best = max(rate_fits.max(), table_fits.max())
        rates, tables = np.exp(rate_fits - best), np.exp((table_fits - best).clip(-200))
        likelihood = np.concatenate([rates, (candidates.routes @ tables).ravel()])

        # Bayes' rule turns `rates` and `tables` into posterior probabilities.
        after_constant, after_varying = prior[:, file]
        weights = (1 - varies) * after_constant + varies * after_varying
        weights /= weights @ likelihood
        rates *= weights[: len(RATES)]
        tables *= candidates.routes.T @ weights[len(RATES) :].reshape(len(Route), -1)

        # Their average is linear in the beliefs about the candidates.
        intercepts, tops = (tables @ TABLES).T
        slopes = tops - intercepts
        predicted = rates @ RATES + intercepts.sum() + slopes @ candidates.beliefs
        predicted = predicted.clip(_TINY, 1 - _TINY)
        beliefs = predicted * odds[file] / (predicted * odds[file] + 1 - predicted)
        varies = max(0.0, 1 - rates[CONSTANT].sum())

        main = np.argsort(-np.abs(slopes[:SLOTS]), kind="stable")[:_PARENTS]
        found.parents[file], found.slopes[file] = candidates.files[main], slopes[main]
        found.predicted[file], found.beliefs[file] = predicted, beliefs
        found.likelihoods[file], found.varies[file] = likelihood, varies
        candidates.add(file, beliefs, varies, tables.sum(axis=1), slopes)
    return found


def backward(known: np.ndarray, found: Pass, noise: float) -> np.ndarray:
    """P(z = 1) given the later files too. This tells a stray flip from a lasting change."""
    evidence = np.zeros(found.beliefs.shape)
    evidence[:-1] = _evidence(known, noise)
    for file in reversed(range(len(known))):
        parents, slopes = found.parents[file], found.slopes[file, :, None]
        support = expit(evidence[file])
        if_same = found.predicted[file] - slopes * found.beliefs[parents]
        chances = np.array([if_same, if_same + slopes]).clip(_TINY, 1 - _TINY)
        same, differs = 1 - support + chances * (2 * support - 1)
        evidence[parents] += np.log(differs / same)
    return expit(logit(found.predicted) + evidence[:-1])


def _noisy(chances: np.ndarray, noise: float) -> np.ndarray:
    return noise + (1 - 2 * noise) * chances


def _evidence(known: np.ndarray, noise: float) -> np.ndarray:
    """The log odds that each cell's own value adds to its bit."""
    return np.nan_to_num((2 * known - 1) * logit(1 - noise))
