"""Other ways to score the same data, which a claim must survive where the usual one may mislead."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from retest.errors import NotApplicableError
from retest.inference.jackknife import Interval, hull
from retest.interfaces import Dataset, Design, Distance, Estimate, Jackknife, Statistic
from retest.reliability.checks.held_out import without_flattery
from retest.utils.text import listing

FormName = Literal["usual", "held out", "by item", "within sessions"]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A pipeline's value in each of its forms, each with its own interval."""

    forms: Mapping[FormName, Jackknife]
    intervals: Mapping[FormName, Interval]

    @classmethod
    def of(cls, forms: Mapping[FormName, Jackknife], level: float) -> "Entrant":
        return cls(forms, {name: jackknife.interval(level) for name, jackknife in forms.items()})

    def jackknife(self, form: FormName = "usual") -> Jackknife:
        return self.forms.get(form, self.forms["usual"])

    @property
    def interval(self) -> Interval:
        """The one that is printed for it."""
        ends, value = [self.intervals["usual"]], self.forms["usual"].value
        if "by item" in self.forms:  # It has the same true value, and estimates it far better.
            ends = [self.intervals["by item"], Interval(value, value)]
        if "held out" in self.forms and self.forms["held out"].is_testable:
            ends.append(self.intervals["held out"])
        return hull(*ends)


def forms_among(entrants: Iterable[Entrant]) -> list[FormName]:
    return list(dict.fromkeys(form for entrant in entrants for form in entrant.forms))


def entrant(
    data: Dataset, statistic: Statistic, level: float, means_removed: bool = False
) -> Entrant:
    """The usual form, and those that these data call for.

    `means_removed` says that a rival pipeline came with its session means removed.
    """
    statistics: dict[FormName, Statistic | None] = {
        "held out": statistic.held_out(),
        "by item": statistic.by_items() if data.design.by_session.is_lopsided else None,
        "within sessions": statistic.within_sessions() if means_removed else None,
    }
    estimates: dict[FormName, Estimate] = {"usual": data.estimate(statistic)}
    for name, other in statistics.items():
        if other and other != statistic:
            usual = None if name == "within sessions" else estimates["usual"]
            estimates[name] = data.estimate(other, usual)
    forms = {name: estimate.jackknife for name, estimate in estimates.items()}
    intervals = {name: estimate.interval(level) for name, estimate in estimates.items()}
    if data.refit:
        steady = estimates.get("by item", estimates["usual"])
        start = forms.get("held out", steady.jackknife)
        forms["held out"] = without_flattery(start, data, statistics["by item"] or statistic)
        intervals["held out"] = forms["held out"].interval(level)
    return Entrant(forms, intervals)


def fair_to_sessions(statistic: Statistic, removes_means: Sequence[bool]) -> Statistic:
    """The statistic for pipelines of which some remove session means, which raises it on noise."""
    if not any(removes_means):
        return statistic
    fair = statistic.within_sessions()
    if fair is None and not all(removes_means):
        raise NotApplicableError(
            f"Removing session means raises '{statistic.label}' even on pure noise, so it cannot "
            "compare pipelines that remove them with others. Use the statistic 'discriminability'."
        )
    return fair or statistic


def require_comparable(statistic: Statistic, distances: Sequence[Distance]) -> None:
    """Refuse to compare pipelines by values that are on different scales."""
    if statistic.has_units:
        raise NotApplicableError(
            f"'{statistic.label}' changes with the data's units, so a pipeline would win by larger "
            "numbers alone. Use a statistic without units, such as 'discriminability'."
        )
    labels = list(dict.fromkeys(distance.label for distance in distances))
    if len(labels) > 1 and follows_distance_scale(statistic):
        raise NotApplicableError(
            f"'{statistic.label}' changes when distances are squared, though their order does not, "
            f"so its values under {listing(labels)} are on different scales. Give one distance, or "
            "use a statistic of their order alone, such as 'discriminability'."
        )


def follows_distance_scale(statistic: Statistic) -> bool:
    """Whether it changes when distances are squared. Found by trying, so plugins need not say."""
    if statistic.needs != "distances":
        return False
    rng = np.random.default_rng(0)
    for n_items in (6, 2):
        items, sessions = np.indices((n_items, 4)).reshape(2, -1)
        points = rng.normal(size=len(items)) + items
        distances, design = np.abs(points[:, None] - points), Design.of(items, sessions)
        try:
            return not np.isclose(statistic(distances, design), statistic(distances**2, design))
        except NotApplicableError:
            continue
    return True


def scale_name(statistic: Statistic, distance: Distance, covariates: Sequence[str] = ()) -> str:
    """Equal for two values only if they can be compared, units aside."""
    name = statistic.title + (f" of {distance.label}" if follows_distance_scale(statistic) else "")
    return f"{name}, adjusted for {listing(sorted(covariates))}" if covariates else name
