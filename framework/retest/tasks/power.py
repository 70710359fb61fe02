"""`retest power`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from retest import component, io
from retest.interfaces import Context, Distance, InputError, Statistic, Transform, listing
from retest.options import choice, option
from retest.reliability import REPEATS, design_study, length_unit, plan_study
from retest.results import Record
from retest.tasks.pipelines import input_names
from retest.tasks.reading import ReadingTask

_OF_RELIABILITY = ("width", "threshold", "dimensions", "statistic", "distance")
"""The options that only a study of reliability itself takes."""
_OF_A_DESIGN = (
    *("correlation", "difference", "target_reliability", "n_runs", "n_minutes", "n_trials"),
    *("cost_per_run", "cost_per_minute", "cost_per_trial"),
)
"""Any of these asks for a design from variance components."""
_WITH_A_DESIGN = ("outcome_reliability", "alpha", "covariates", "categorical")


@dataclass(frozen=True, kw_only=True)
class Power(ReadingTask):
    """How many subjects, sessions, runs and minutes?

    From a pilot or an assumed reliability, gives the power of each design and the cheapest that
    meets the target: to find a correlation= or a difference= that unreliability has shrunk, or else
    to measure reliability itself. Two pilots are two pipelines to tell apart.
    """

    name = "power"
    plots = "retest.results.plots.power"
    usage = "[PILOT [OTHER_PIPELINE]]"
    takes = "all"
    shown = ("meets_target",)
    examples = (
        "retest power pilot.csv correlation=0.3 cost_per_item=200 cost_per_repeat=50 budget=50000",
        "retest power scans/ tr=2 difference=0.5 cost_per_repeat=100 cost_per_minute=10",
        "retest power pilot.csv item=ID threshold=0.8 cost_per_item=200 cost_per_repeat=50",
        "retest power pipeline_a/ pipeline_b/",
        "retest power reliability=0.7 statistic=icc width=0.2",
    )

    correlation: float | None = option(None, "Target: find this true correlation with an outcome.")
    difference: float | None = option(None, "Target: find this true difference of groups, in SDs.")
    outcome_reliability: float = option(1, "With correlation=: the outcome's own reliability.")
    alpha: float | None = option(None, "The level of that test. Default: 1 - confidence_level.")
    target_reliability: float | None = option(None, "Target: an item's mean is this reliable.")
    width: float | None = option(None, "Target: the interval's width. 0.1 if nothing else is.")
    threshold: float | None = option(None, "Target: show that reliability is above this.")
    power: float = option(0.8, "Target: the power of each test.")
    budget: float | None = option(None, "Target: the most that the study may cost.")
    reliability: float | None = option(
        None, "With no pilot: the assumed value; for effects, an ICC."
    )
    dimensions: float = option(1, "With no pilot: how many independent features there are.")
    cost_per_item: float = option(0, "The cost of recruiting a subject.")
    cost_per_repeat: float = option(1, "The cost of each session, the first included.")
    cost_per_run: float = option(0, "The cost of each run in a session.")
    cost_per_minute: float = option(0, "The cost of each minute of a scan. Needs tr=.")
    cost_per_trial: float = option(0, "The cost of each trial. Needs aggregate=.")
    n_items: tuple[int, ...] = option(
        (), "The numbers of subjects to try. Default: those that just suffice.", many=True
    )
    n_repeats: tuple[int, ...] = option((), "The numbers of sessions to try.", many=True)
    n_runs: tuple[int, ...] = option((), "The runs in a session to try.", many=True)
    n_minutes: tuple[float, ...] = option((), "The lengths of a scan to try.", many=True)
    n_trials: tuple[int, ...] = option((), "The numbers of trials in a run to try.", many=True)
    covariates: tuple[str, ...] = option((), "With an effect: columns to adjust for.", many=True)
    categorical: tuple[str, ...] = option((), "Covariates whose numbers are codes.", many=True)
    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    transform: Transform | None = choice("transform", None, "Applied first; [a,b] applies several.")
    confidence_level: float = option(0.95, "The level of intervals; tests are at 1 minus this.")

    def run(self, context: Context) -> Record:
        return self._design() if self._given(_OF_A_DESIGN) else self._plan()

    def _plan(self) -> Record:
        if unused := self._given(_WITH_A_DESIGN):
            raise InputError(f"{unused[0]}= needs an effect to find: correlation= or difference=.")
        names = input_names(self.inputs) if self.inputs else []
        if len(set(names)) < len(names):
            raise InputError(f"{self.inputs[0]} is given twice. Give two different pipelines.")
        paths = zip(names, self.inputs, strict=True)
        pilots = {name: self.read(path, self.distance) for name, path in paths}
        options = self._all_but(*_OF_A_DESIGN, *_WITH_A_DESIGN)
        options["n_repeats"] = self.n_repeats or REPEATS
        if pilots:
            options["loose_ids"] = self.loose_ids
        with self._naming_inputs():
            return plan_study(pilots or None, **options, rng=self.seed).to_record()

    def _design(self) -> Record:
        is_icc = self.statistic == component("statistic", "icc")
        if unused := [n for n in self._given(_OF_RELIABILITY) if not (n == "statistic" and is_icc)]:
            raise InputError(
                f"{unused[0]}= is for a study of reliability itself, and "
                f"{self._given(_OF_A_DESIGN)[0]}= plans from variance components. Leave one out."
            )
        if len(self.inputs) > 1:
            raise InputError("A design is planned from one pilot. Give each pipeline in turn.")
        if self.windows > 1:
            raise InputError("Windows are not runs. To try shorter scans, give n_minutes=.")
        if stray := set(self.categorical) - set(self.covariates):
            raise InputError(f"categorical= names {listing(stray)}, but covariates= does not.")
        options, pilot = self._all_but(*_OF_RELIABILITY, "categorical"), None
        if self.inputs:
            options["missing"], pilot = self.missing, self._pilot()
        with self._naming_inputs():
            return design_study(pilot, **options).to_record()

    def _pilot(self) -> Any:
        path, wanted = self.inputs[0], self.declared_by(Power)
        columns = {name: wanted[name] for name in ("covariates", "categorical")}
        unit = length_unit(self.n_minutes, self.cost_per_minute, self.n_trials, self.cost_per_trial)
        if unit or (self.tr and not self.band_pass):  # Without a filter, tr= only gives minutes.
            return io.read_recordings(path, self, **columns)
        return self.read(path, **columns)

    def _given(self, names: tuple[str, ...]) -> list[str]:
        defaults = Power()
        return [name for name in names if getattr(self, name) != getattr(defaults, name)]

    def _all_but(self, *names: str) -> dict[str, Any]:
        return {key: value for key, value in self.declared_by(Power).items() if key not in names}

    @contextmanager
    def _naming_inputs(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            where = " and ".join(map(str, self.inputs))
            message = str(error).removeprefix(f"{where}: ")
            raise type(error)(f"{where}: {message}" if where else message) from None
