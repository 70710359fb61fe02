"""The theory of discriminability, on simulated data."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from retest import component
from retest.interfaces import Context, map_processes
from retest.options import option
from retest.reliability import as_dataset
from retest.results import Panel, Record
from retest.results.plots import GREY, add_legend, new_figure, series_style
from retest_studies.verdicts import Claim, Study, verdict

Sampler = Callable[[np.random.Generator, int, int], np.ndarray]
CLASS_GAP = np.array([3.0, 0.0])
SURE = 4  # standard errors


def gaussian_relation(icc: np.ndarray | float) -> np.ndarray:
    """Discriminability of one Gaussian feature with this ICC."""
    return 0.5 + np.arctan2(icc, np.sqrt((1 - icc) * (icc + 3))) / np.pi


def gaussian(icc: float) -> Sampler:
    return lambda rng, items, repeats: (
        np.sqrt(icc) * rng.normal(size=(items, 1, 1))
        + np.sqrt(1 - icc) * rng.normal(size=(items, repeats, 1))
    )


def skewed(rng: np.random.Generator, items: int, repeats: int) -> np.ndarray:
    return rng.exponential(size=(items, 1, 3)) + 0.5 * rng.standard_t(3, (items, repeats, 3))


def two_classes(noise: np.ndarray) -> Sampler:
    """θ ~ N(0 or CLASS_GAP, I), plus Gaussian noise with these standard deviations."""
    return lambda rng, items, repeats: (
        rng.integers(2, size=(items, 1, 1)) * CLASS_GAP
        + rng.normal(size=(items, 1, 2))
        + noise * rng.normal(size=(items, repeats, 2))
    )


def bayes_error(noise: np.ndarray) -> float:
    return float(ndtr(-np.sqrt(np.sum(CLASS_GAP**2 / (1 + noise**2))) / 2))


def error_bound(discriminability: float, rng: np.random.Generator) -> float:
    """Theorem 3.1 for `two_classes` with even noise; NaN where it does not apply."""
    first, second, third = rng.normal(size=(3, 200_000, 2))
    z = np.linalg.norm(first - second, axis=1) - np.linalg.norm(first - third, axis=1)
    a, b = np.sqrt(np.mean(z**2) / 2), np.mean(z**2) ** 2 / np.mean(z**4)
    if discriminability <= 1 - b / 2:
        return np.nan
    signal_variance, gap = 2 + CLASS_GAP @ CLASS_GAP / 4, CLASS_GAP @ CLASS_GAP
    worst_noise = 2 * signal_variance / (a * (1 - np.cbrt((2 - 2 * discriminability) / b))) ** 2
    return 0.5 / (1 + gap / 4 / (1 + worst_noise / 2))


@dataclass(frozen=True, kw_only=True)
class Theory(Study):
    """The arctan relation to ICC, unbiasedness, and the accuracy bound, on simulated data."""

    name = "study.theory"
    subject = "the theory of discriminability"
    least = {"repetitions": 10}

    repetitions: int = option(2000, "Samples behind each mean.")

    def run(self, context: Context) -> Record:
        rng = np.random.default_rng(self.seed)
        relation = pd.DataFrame(
            {"icc": icc, "formula": gaussian_relation(icc), **self._mean(gaussian(icc), 40, 2, rng)}
            for icc in (0, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)
        )
        # The population value, straight from its definition.
        own, other = skewed(rng, 10**6, 2), skewed(rng, 10**6, 1)[:, 0]
        near, far = (np.linalg.norm(own[:, 0] - x, axis=1) for x in (own[:, 1], other))
        sizes = pd.DataFrame(
            {"items": items, "repeats": repeats, **self._mean(skewed, items, repeats, rng)}
            for repeats, items in product((2, 4), (3, 10, 30, 90))
        ).assign(population=np.mean(near < far))
        bound = pd.DataFrame(
            self._classified(np.full(2, noise), rng) for noise in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1)
        )
        bound["bound"] = [error_bound(value, rng) for value in bound["value"]]
        # Noise along the class gap costs accuracy; more noise across it costs none.
        along, across = (self._classified(np.array(sd), rng) for sd in ([1.0, 0], [0, 2.0]))
        return self.record(
            [*_estimate_claims(relation, sizes), *_accuracy_claims(bound.dropna(), along, across)],
            tables={"relation": relation, "sizes": sizes, "bound": bound},
            methods=f"Each mean is of {self.repetitions:,} samples, and agrees with its target if "
            f"within {SURE} standard errors. Unbiasedness used exponential items with t noise in "
            "three dimensions. The bound used two Gaussian classes, whose Bayes error is exact.",
        )

    def _mean(
        self, sampler: Sampler, items: int, repeats: int, rng: np.random.Generator
    ) -> dict[str, float]:
        statistic = component("statistic", "discriminability")
        values = map_processes(
            lambda own: as_dataset(sampler(own, items, repeats)).estimate(statistic).value,
            rng.spawn(self.repetitions),
            "Samples",
        )
        sd = float(np.std(values, ddof=1))
        return {"value": float(np.mean(values)), "sd": sd, "error": sd / self.repetitions**0.5}

    def _classified(self, noise: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
        mean = self._mean(two_classes(noise), 40, 2, rng)
        return {"noise": noise.max(), "value": mean["value"], "bayes_error": bayes_error(noise)}

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        relation, sizes, bound = (record.tables[name] for name in ("relation", "sizes", "bound"))
        figures = [new_figure(height=3.6) for _ in range(3)]
        first, second, third = (figure.subplots() for figure in figures)
        iccs = np.linspace(0, 1, 201)
        first.plot(iccs, gaussian_relation(iccs), color=GREY, label="formula")
        first.plot(relation["icc"], relation["value"], "o", label="simulated mean")
        first.set(xlabel="ICC", ylabel="Discriminability")
        for number, (repeats, rows) in enumerate(sizes.groupby("repeats")):
            style = series_style(number)
            second.plot(rows["items"], rows["value"], label=f"{repeats} repeats", **style)
            ends = rows["value"] - rows["sd"], rows["value"] + rows["sd"]
            second.fill_between(rows["items"], *ends, color=style["color"], alpha=0.15, lw=0)
        second.axhline(sizes["population"].iloc[0], color=GREY, ls=":", label="population")
        second.set(xlabel="Items", ylabel="Discriminability")
        third.plot(bound["value"], bound["bound"], label="bound", **series_style(1))
        third.plot(bound["value"], bound["bayes_error"], label="Bayes error", **series_style(0))
        third.set(xlabel="Discriminability", ylabel="Error", ylim=(0, 0.52))
        for figure in figures:
            add_legend(figure)
        return [
            Panel("relation", "Discriminability and ICC", "For one Gaussian feature.", figures[0]),
            Panel("sizes", "Bias and spread", "The mean, with one SD either side.", figures[1]),
            Panel("bound", "The accuracy bound", "It needs high discriminability.", figures[2]),
        ]


def _estimate_claims(relation: pd.DataFrame, sizes: pd.DataFrame) -> list[Claim]:
    gaps, bias = (
        (relation["value"] - relation["formula"]).abs(),
        sizes["value"] - sizes["population"],
    )
    sds = sizes.pivot(index="items", columns="repeats", values="sd")
    return [
        Claim(
            "For one Gaussian feature, discriminability is a function of the ICC ρ",
            "½ + arctan(ρ/√((1 − ρ)(ρ + 3)))/π",
            f"largest gap {gaps.max():.4f}, over {len(gaps)} values of ρ",
            verdict(*(gaps < SURE * relation["error"])),
        ),
        Claim(
            "Sample discriminability is unbiased",
            "under additive noise",
            f"largest bias {bias.abs().max():.4f}, from 3 to 90 items",
            verdict(*(bias.abs() < SURE * np.hypot(sizes["error"], 5e-4))),
        ),
        Claim(
            "It is consistent: its SD falls as items are added",
            "under additive noise",
            "with 2 repeats: " + ", ".join(f"{sd:.3f} for {n}" for n, sd in sds[2].items()),
            verdict(*(sds.diff().iloc[1:] < 0).all()),
        ),
    ]


def _accuracy_claims(bound: pd.DataFrame, along: dict, across: dict) -> list[Claim]:
    ordered = bound.sort_values("value")
    higher, lower = sorted((along, across), key=lambda case: -case["value"])
    return [
        Claim(
            "Discriminability bounds the Bayes error, and the bound falls as it rises",
            "Theorem 3.1",
            f"bound {ordered['bound'].iloc[0]:.3f} to {ordered['bound'].iloc[-1]:.3f}, error "
            f"{ordered['bayes_error'].iloc[0]:.3f} to {ordered['bayes_error'].iloc[-1]:.3f}, for "
            f"discriminability {ordered['value'].iloc[0]:.3f} to {ordered['value'].iloc[-1]:.3f}",
            verdict(
                *(bound["bayes_error"] <= bound["bound"]), ordered["bound"].is_monotonic_decreasing
            ),
        ),
        Claim(
            "Of two measures of the same items, the more discriminable has less Bayes error",
            "its corollary",
            f"discriminability {higher['value']:.3f} with error {higher['bayes_error']:.3f}, but "
            f"{lower['value']:.3f} with error {lower['bayes_error']:.3f}",
            verdict(higher["bayes_error"] <= lower["bayes_error"]),
        ),
    ]
