"""The claims of `score` and `compare` with covariates, and with runs inside sessions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import retest
from retest.reliability import dataset

from .claims import HOLDS, REJECTS, Claim, Rate, generator
from .designs import DESIGNS, HardDesign
from .scoring import METHODS, covers, rejects, truth

Maker = Callable[[HardDesign, np.random.Generator], dict[str, np.ndarray]]


def age(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"age": rng.normal(size=len(design.sizes))[design.items]}


def age_at_visit(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    delays = design.labels["sessions"] * rng.uniform(0.05, 0.06, len(design.items))
    return {"age": age(design, rng)["age"] + delays}


def growth(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The visits lie 0.9 standard deviations of age apart. Much more is refused."""
    ages = age(design, rng)["age"]
    return {"age": ages / ages.std() + 0.9 * design.labels["sessions"]}


def upgrade(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    is_new = (design.labels["sessions"] > 0) & (design.items % 4 == 0)
    return {"scanner": np.where(is_new, "new", "old")}


def age_and_motion(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Motion is skewed, and half of it is the item's habit."""
    habit, now = age(design, rng)["age"], rng.normal(size=len(design.items))
    return age(design, rng) | {"motion": np.exp((habit + now) / 2)}


def site(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"site": rng.choice(list("ABCDE"), len(design.sizes))[design.items]}


def scanner(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"scanner": rng.choice(list("ABC"), len(design.items))}


def eight(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {f"trait {n}": age(design, rng)["age"] for n in range(8)}


def leverage(design: HardDesign, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {name: np.exp(2 * age(design, rng)["age"]) for name in ("income", "dose")}


@dataclass(frozen=True)
class Setting:
    """A hard design, to which covariates add an effect, or whose sessions hold several runs."""

    design: HardDesign
    covariates: Maker | None = None
    runs: tuple[int, ...] = ()
    """The runs in each session of an item, with the items taking turns."""
    has_sessions: bool = True

    def study(
        self, rng: np.random.Generator, noises: list[float], signal: float = 1.0
    ) -> tuple[list[np.ndarray], dict[str, Any]]:
        """A version for each of the `noises`, and the labels. One run of each session, less the
        covariates' effect, is a study of the plain design."""
        design, labels = self.design, self.design.labels
        if design.tails == "uneven" and not signal:
            design = replace(design, tails="normal")
        n_runs = np.resize(self.runs or 1, len(design.sizes))[design.items]
        turns = np.concatenate([np.arange(n) for n in n_runs])
        cells, values = np.repeat(np.arange(len(n_runs)), n_runs), signal * design.signal(rng)
        shared, versions = self._errors(design, rng), []
        for noise in noises:
            errors = shared if len(noises) == 1 else (shared + self._errors(design, rng)) / 2**0.5
            measured = np.array([design.measured(values, noise * own) for own in errors])
            versions.append(measured[turns, cells])
        labels = {name: own[cells] for name, own in labels.items()}
        if self.runs:
            labels["runs"] = turns
        if not self.has_sessions:
            del labels["sessions"]
        if self.covariates:
            labels["covariates"] = table = pd.DataFrame(self.covariates(design, rng)).iloc[cells]
            columns = pd.get_dummies(table).to_numpy(float)
            effect = columns @ rng.normal(size=(columns.shape[1], design.features))
            versions = [X + effect for X in versions]
        return versions, labels

    def _errors(self, design: HardDesign, rng: np.random.Generator) -> np.ndarray:
        """For each run. Three quarters of the variance is the session's, and all of its scale."""
        state = design.errors(rng)
        if not self.runs:
            return state[None]
        scales = np.ones((len(state), 1)) * design.noise
        if design.tails == "t3":
            state = replace(design, tails="normal").errors(rng)
            wild = np.sqrt(3 / rng.chisquare(3, scales.shape))
            state, scales = state * wild, scales * wild
        return np.sqrt(0.75) * state + 0.5 * scales * rng.normal(
            size=(max(self.runs), *state.shape)
        )


def _each(names: str, **changes: Any) -> dict[str, Setting]:
    return {name: Setting(DESIGNS[name], **changes) for name in names.split("; ")}


WIDE, PLAIN = DESIGNS["many features"], DESIGNS["Gaussian"]
WIDE_AND_BAD = HardDesign((2,) * 30, 500, noise=3, tails="bad scans")
WITH_COVARIATES = {
    **_each(
        "Gaussian; near the ceiling; heavy tails; bad scans; lognormal; binary; five levels; "
        "many features; many lognormal features; session shift; drift; families; "
        "unequal repeats; very unequal repeats; three sites",
        covariates=age_and_motion,
    ),
    "a text covariate": Setting(PLAIN, site),
    "a text covariate, many features": Setting(WIDE, site),
    "a scanner per measurement": Setting(PLAIN, scanner),
    "age at each visit, session shift": Setting(DESIGNS["session shift"], age_at_visit),
    "age follows the sessions": Setting(DESIGNS["near the ceiling"], growth),
    "age follows the sessions, many features": Setting(HardDesign((2,) * 30, 200), growth),
    "a new scanner for some, session shift": Setting(DESIGNS["session shift"], upgrade),
    "8 covariates for 20 items": Setting(HardDesign((2,) * 20), eight),
    "8 covariates for 20 items, many features": Setting(WIDE, eight),
    "high leverage": Setting(PLAIN, leverage),
    "bad scans, many features": Setting(WIDE_AND_BAD, age),
    "no sessions": Setting(HardDesign((3,) * 24), age_and_motion, has_sessions=False),
    "runs": Setting(PLAIN, age_and_motion, runs=(3,)),
}
WITH_RUNS = {
    **_each(
        "Gaussian; near the ceiling; heavy tails; lognormal; five levels; many features; drift; "
        "unequal repeats; few items; three sites",
        runs=(3,),
    ),
    "families": Setting(HardDesign((2,) * 48, noise=0.7, family=4), runs=(3,)),
    "1 or 4 runs": Setting(PLAIN, runs=(1, 4)),
}
SETTINGS = {"with covariates": WITH_COVARIATES, "with runs": WITH_RUNS}


def _options(kind: str, method: str, name: str) -> tuple[Setting, dict[str, Any]]:
    setting = SETTINGS[kind][name]
    if method == "ICC of one feature":
        setting = replace(setting, design=replace(setting.design, features=1))
    return setting, {"transform": "raw", **METHODS[method]}


def _plain_values(design: HardDesign, options: dict[str, Any], trials: int) -> pd.Series:
    """In studies without the covariates' effect, and with one run a session."""
    rng, method = generator("plain"), options.get("statistic", "discriminability")
    statistic = retest.component("statistic", method) if isinstance(method, str) else method
    studies = (dataset(design.draw(rng), **design.labels) for _ in range(max(trials, 100)))
    return pd.Series([study.estimate(statistic).value for study in studies])


@cache
def _scores(kind: str, method: str, name: str, trials: int) -> pd.DataFrame:
    (setting, options), rng, rows = _options(kind, method, name), generator(kind, method, name), []
    for _ in range(trials):
        (X,), labels = setting.study(rng, [1])
        with suppress(retest.NotApplicableError):  # A refusal claims nothing.
            result = retest.score(X, **labels, **options)
            rows.append((result.value, *result.interval))
    return pd.DataFrame(rows, columns=["value", "low", "high"])


def interval(kind: str, method: str, name: str, trials: int) -> Rate:
    (setting, options), found = _options(kind, method, name), _scores(kind, method, name, trials)
    is_ratio = "ICC" in method or method == "I2C2"
    plain = found["value"] if is_ratio else _plain_values(setting.design, options, trials)
    true = truth(method, setting.design, plain)
    rate = covers(found["low"], found["high"], true)
    return replace(rate, beside=f"{rate.beside}, bias {found['value'].mean() - true:+.3f}")


def against_chance(kind: str, method: str, name: str, trials: int) -> Rate:
    """Items differ by their covariates alone, or by their sessions' states."""
    (setting, options), rng = _options(kind, method, name), generator("null", kind, method, name)
    pvalues, gains = [], []
    for _ in range(trials):
        (X,), labels = setting.study(rng, [1], signal=0)
        with suppress(retest.NotApplicableError):
            result = retest.permutation_test(X, **labels, **options, n_resamples=99, rng=rng)
            pvalues.append(result.pvalue)
            gains.append(result.statistic - result.null_distribution.mean())
    return replace(rejects(pvalues), beside=f"{np.nanmean(gains):+.3f} from chance")


def comparison(kind: str, method: str, name: str, trials: int) -> Rate:
    (setting, options), rng = _options(kind, method, name), generator("pair", kind, method, name)

    def pvalues(noise: float, times: int) -> np.ndarray:
        found = np.full(times, np.nan)
        for trial in range(times):
            X, labels = setting.study(rng, [1, noise])
            with suppress(retest.NotApplicableError):
                found[trial] = retest.compare(*X, **labels, **options).pvalue
        return found

    return rejects(pvalues(1, trials), pvalues(1.6, max(trials // 10, 1)))


def false_shift(name: str, trials: int) -> Rate:
    """The covariates change between sessions and do nothing."""
    setting, rng, pvalues = WITH_COVARIATES[name], generator("shift", name), []
    for _ in range(trials):
        _, labels = setting.study(rng, [1])
        with suppress(retest.NotApplicableError):
            shift = retest.score(setting.design.draw(rng), **labels, transform="raw").shift
            pvalues.append(shift.pvalue if shift else np.nan)
    return rejects(pvalues)


FEW = {
    "with covariates": ["Gaussian", "heavy tails", "8 covariates for 20 items, many features"],
    "with runs": ["Gaussian", "1 or 4 runs"],
}


def _designs(kind: str, method: str) -> list[str]:
    if method == "ICC of one feature":
        return [name for name in SETTINGS[kind] if "many" not in name]
    return list(SETTINGS[kind] if method in ("discriminability", "mean ICC") else FEW[kind])


KINDS_OF_CLAIM = [
    ("Interval", ("score.interval",), HOLDS, interval),
    ("Test against chance", ("score.pvalue",), REJECTS, against_chance),
    ("Two equal pipelines differ", ("compare.pvalue",), REJECTS, comparison),
]
SCORED = ("discriminability", "mean ICC", "ICC of one feature", "I2C2", "fingerprinting", "PICC")
CLAIMS = [
    Claim(
        f"{says}, {kind}: {method}",
        covered,
        limit,
        _designs(kind, method),
        partial(simulate, kind, method),
        quick_trials=25 if method == "discriminability" else 6,
        quick_designs=FEW[kind][-1:] if method == "discriminability" else ["Gaussian"],
    )
    for kind in SETTINGS
    for says, covered, limit, simulate in KINDS_OF_CLAIM
    for method in SCORED
]
CLAIMS.append(
    Claim(
        "Equal sessions are said to differ, with covariates",
        ("score.shift_pvalue",),
        REJECTS,
        ["age follows the sessions", "a scanner per measurement"],
        false_shift,
        quick_designs=["age follows the sessions"],
    )
)
DESCRIPTIVE = ("score.measurements.run",)
