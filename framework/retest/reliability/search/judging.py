"""Scores pipelines on the same items, and charges each for those on which it failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import mode

import numpy as np

from retest.data.measurements import Measurements
from retest.errors import InputError, NotApplicableError
from retest.inference.jackknife import Interval
from retest.interfaces import Dataset, Jackknife, Statistic
from retest.reliability.checks.forms import Entrant, entrant, fair_to_sessions, require_comparable
from retest.reliability.inputs import as_distance, as_transform, dataset
from retest.reliability.search.failures import charged, kept_shares, stand_ins, too_few_repeats
from retest.reliability.search.space import Candidate, Outputs, Roster, Runner, columns_at
from retest.utils.progress import progress

_SHORT = "it gave fewer repeats than other pipelines did"


@dataclass
class Score:
    """A pipeline on some items. Its jackknives have a replicate for each of their units."""

    entrant: Entrant
    sizes: np.ndarray
    """The measurements of each item; 0 where it failed."""
    failures: dict[str, str]
    reason: str = ""
    """Why it has no value."""
    notes: list[str] = field(default_factory=list)
    failed_share: float = 0.0
    """Of the items on which a pipeline can succeed."""

    @property
    def jackknife(self) -> Jackknife:
        """What the race goes by. On few items, whatever is fitted to them flatters itself most."""
        held_out = self.entrant.jackknife("held out")
        return held_out if held_out.is_testable else self.entrant.jackknife()


class Judge:
    def __init__(
        self, candidates: Sequence[Candidate], runner: Runner, statistic: Statistic, level: float
    ) -> None:
        self.candidates, self.runner, self.level = candidates, runner, level
        self.statistic = statistic
        require_comparable(statistic, [as_distance(each.distance) for each in candidates])
        if taught := [
            each.name for each in candidates if as_transform(each.transform).is_supervised
        ]:
            raise NotApplicableError(
                f"The transform of '{taught[0]}' learns from the item labels, so it is scored on "
                "other items than its rivals, and cannot be raced. Compare it with `rank`."
            )
        self.most_repeats: dict[str, int] = {}
        """For each item on which some pipeline has succeeded."""
        self.items_run: dict[int, list[str]] = {}
        """For each variant."""
        self._short: dict[int, dict[str, str]] = {}
        self._is_settled = False

    @property
    def n_runs(self) -> int:
        return sum(map(len, self.items_run.values()))

    def run(self, variants: Sequence[int], items: Sequence[str]) -> None:
        self.runner.run(variants, items)
        for variant in variants:
            self.items_run.setdefault(variant, []).extend(items)

    def presume_possible(self, items: Sequence[str]) -> None:
        """Count failures on these items, as if some pipeline had given the usual repeats."""
        self.most_repeats |= dict.fromkeys(items, mode(self.most_repeats.values()))

    def scores(self, pipelines: Sequence[int], roster: Roster) -> dict[int, Score]:
        found = dict(self._each(pipelines, roster))
        sizes = np.array([score.sizes for score in found.values()])
        rescored = []
        for pipeline, short in zip(list(found), too_few_repeats(sizes), strict=True):
            if short.any():
                variant = self.candidates[pipeline].variant
                self._short.setdefault(variant, {}).update(
                    dict.fromkeys(roster.items[short], _SHORT)
                )
                rescored.append(pipeline)
        found |= self._each(rescored, roster)
        for item, size in zip(roster.items, sizes.max(axis=0), strict=True):
            if size > self.most_repeats.get(item, 0):
                self.most_repeats[item] = size
        self._charge(list(found.values()), roster)
        return {pipeline: found[pipeline] for pipeline in pipelines}

    def _each(self, pipelines: Sequence[int], roster: Roster) -> Iterator[tuple[int, Score]]:
        """One variant's measurements are in memory at a time."""

        def variant_of(pipeline: int) -> int:
            return self.candidates[pipeline].variant

        in_order = progress(sorted(pipelines, key=variant_of), "Pipelines")
        for variant, sharing in groupby(in_order, variant_of):
            outputs = self.usable(variant, roster)
            for pipeline in sharing:
                yield pipeline, self._score(self.candidates[pipeline], outputs, roster)

    def usable(self, variant: int, roster: Roster) -> Outputs:
        """A variant's measurements without its failures, and with the roster's labels."""
        data, failures = self.runner.collect(variant, list(roster.items))
        if data is None:
            return None, failures
        short = self._short.get(variant, {})
        failures = failures | {item: short[item] for item in roster.items if item in short}
        if self.runner.runs_users_code:
            failures = stand_ins(data) | failures
        kept = np.flatnonzero([item not in failures for item in data.items])
        if not len(kept):
            return None, failures
        data = data.take(kept)
        clusters, strata = columns_at((roster.clusters, roster.strata), roster.places(data.items))
        strata = strata if data.strata is None else data.strata
        return replace(data, clusters=clusters, strata=strata), failures

    def _score(self, candidate: Candidate, outputs: Outputs, roster: Roster) -> Score:
        data, failures = outputs
        if data is None:
            reason = f"it failed on every item: {next(iter(failures.values()))}"
            return Score(
                self._undefined(roster), np.zeros(len(roster.items), int), failures, reason
            )
        self._settle(data)
        sizes = np.bincount(roster.places(data.items), minlength=len(roster.items))
        try:
            prepared = self.dataset(candidate, data)
            estimate = prepared.estimate(self.statistic)
            own = entrant(prepared, self.statistic, self.level)
        except InputError as error:
            return Score(self._undefined(roster), sizes, failures, str(error).rstrip("."))
        units = roster.units[roster.places(prepared.measurements.items)]

        def aligned(jackknife: Jackknife) -> Jackknife:
            replicates = np.full(roster.units.max() + 1, jackknife.value)
            by_unit = jackknife.unit != "measurement"
            found = jackknife.replicates[estimate.design.units] if by_unit else np.nan
            replicates[units[estimate.rows]] = found
            return replace(jackknife, replicates=replicates, groups=None)

        forms = {name: aligned(jackknife) for name, jackknife in own.forms.items()}
        notes = [*prepared.measurements.notes, *estimate.notes]
        return Score(Entrant(forms, own.intervals), sizes, failures, estimate.reason, notes)

    def dataset(self, candidate: Candidate, data: Measurements) -> Dataset:
        return dataset(
            data,
            transform=candidate.transform,
            distance=candidate.distance,
            statistic=self.statistic,
        )

    def _settle(self, data: Measurements) -> None:
        """Whether a transform uses the sessions can be told only once there are data."""
        if not self._is_settled:
            removes = [as_transform(each.transform).uses_sessions(data) for each in self.candidates]
            self.statistic, self._is_settled = fair_to_sessions(self.statistic, removes), True

    def _undefined(self, roster: Roster) -> Entrant:
        replicates = np.full(roster.units.max() + 1, np.nan)
        nothing = Jackknife(np.nan, replicates, "item", 0, self.statistic.bounds)
        return Entrant({"usual": nothing}, {"usual": Interval(np.nan, np.nan)})

    def _charge(self, scores: list[Score], roster: Roster) -> None:
        """An item on which no pipeline has succeeded counts against none."""
        sizes = np.array([self.most_repeats.get(item, 0) for item in roster.items])
        scores = [score for score in scores if not score.reason]
        failed = [(score.sizes == 0) & (sizes > 0) for score in scores]
        fewest = min((own.sum() for own in failed), default=0)
        for score, own in zip(scores, failed, strict=True):
            score.failed_share = own.sum() / np.count_nonzero(sizes)
            if own.any() and np.isfinite(self.statistic.bounds).all():
                kept = kept_shares(own, sizes, self.statistic.item_weights(sizes), roster.units)
                forms = {name: charged(each, kept) for name, each in score.entrant.forms.items()}
                score.entrant = Entrant.of(forms, self.level)
            elif own.sum() > fewest:  # One bad item can lower a ratio of variances without limit.
                score.entrant = self._undefined(roster)
                score.reason = "it failed on more items than another pipeline did"
