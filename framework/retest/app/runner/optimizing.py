"""A sweep whose points Optuna chooses. Hydra's sweeper asks for trials, which our runner runs."""

import logging
import math
from collections.abc import Callable, Sequence
from tempfile import TemporaryDirectory
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext

from retest.app.config.building import job_config
from retest.app.config.limits import MOST_JOBS
from retest.app.config.nesting import Config, escaped
from retest.app.config.settings import chained
from retest.app.config.showing import is_direction_given, sweeper_config, whole_config
from retest.app.runner.sweep import Slot, Sweep
from retest.errors import InputError
from retest.results import Record
from retest.results.cells import is_real, scalar_figures
from retest.results.sweep import headline, with_best
from retest.utils.text import listing

_UNHONOURED = {
    "storage": "The same out= resumes a search",
    "max_failure_rate": "A trial that fails stops no other",
    "search_space": "Use hydra.sweeper.params",
    "custom_search_space": "Use hydra.sweeper.params",
}


class Optimization(Sweep):
    def _plan(self) -> None:
        request = self.request
        self._hydra = whole_config(request)
        self._figure = request.resolved.get("optimize")
        sweeper, goals = self._hydra.hydra.sweeper, request.task.goals
        if not request.swept:
            raise InputError("Optuna has nothing to vary. Give key=a,b or 'key=interval(0,1)'.")
        for key, cure in _UNHONOURED.items():
            if sweeper[key] or (key == "max_failure_rate" and request.session.mentions(key)):
                raise InputError(f"retest would not honour hydra.sweeper.{key}. {cure}.")
        if not (0 < sweeper.n_trials <= MOST_JOBS and sweeper.n_jobs > 0):
            raise InputError(f"hydra.sweeper needs n_jobs above 0, and n_trials to {MOST_JOBS:,}.")
        self._is_presumed = not is_direction_given(self._hydra.hydra)
        if self._is_presumed:
            sweeper.direction = goals.get(self._figure or next(iter(goals), ""))
        if sweeper.direction not in ("maximize", "minimize"):
            raise InputError("Say which is better: hydra.sweeper.direction=maximize, or minimize.")
        if sweeper.sampler.get("seed", 0) is None:
            sweeper.sampler.seed = job_config(request, request.fixed)["seed"]
        sweeper.params = None
        # Check each value, or both ends, as a grid would. No slot is kept.
        first = {key: values[0] for key, values in request.values.items()}
        tried = [(k, v) for k in request.swept for v in self._samples(k)]
        self._check([self._add(first | {key: value}) for key, value in tried])
        self.slots.clear()

    def _samples(self, key: str) -> list[Any]:
        values = self.request.values[key]
        return [values[0], values[-1]] if self.request.span(key) else values

    def _run_all(self, run_slots: Callable[[list[Slot]], None]) -> None:
        request, self._run_trials = self.request, run_slots
        # Optuna sees a label for each value, so that the value itself passes through no grammar.
        self._values, space = {}, []
        for key in request.swept:
            own = {_label(value): value for value in request.values[key]}
            self._values[key] = {} if request.span(key) else own
            space.append(f"{key}={request.span(key) or ','.join(own)}")
        context = HydraContext(cast(Any, None), Callbacks())
        with TemporaryDirectory() as folder:  # its own file states the best value with no caveat
            self._hydra.hydra.sweep.dir = escaped(folder)
            sweeper: Any = Plugins.instance().instantiate_sweeper(
                hydra_context=context, task_function=print, config=self._hydra
            )
            for noisy in ("optuna", "hydra_plugins.hydra_optuna_sweeper"):
                logging.getLogger(noisy).setLevel(logging.CRITICAL)
            sweeper.sweeper.launcher, sweeper.sweeper.max_failure_rate = self, 1
            try:
                sweeper.sweep(space)
            except ValueError as error:  # Optuna raises one at the end if no trial gave a value
                values = [self._value(slot) for slot in self.slots.values()]
                if isinstance(error, InputError) or not (values and all(map(math.isnan, values))):
                    raise InputError(str(error)) from None

    def launch(self, trials: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        """As a launcher of Hydra's. A point that was tried before is not run again."""
        known, slots = len(self.slots), []
        for overrides in trials:
            drawn = [override.split("=", 1) for override in overrides]
            point = {key: self._values[key].get(text, text) for key, text in drawn}
            slots.append(self._add(self.request.fixed | point))
        self._run_trials(list(self.slots.values())[known:])
        # The sweeper takes None for a failed trial, and carries on. NaN would end it.
        values = [None if math.isnan(value) else value for value in map(self._value, slots)]
        return [JobReturn(status=JobStatus.COMPLETED, _return_value=value) for value in values]

    def _value(self, slot: Slot) -> float:
        """NaN if the job gave none."""
        if not slot.record:
            return math.nan
        figures = scalar_figures(slot.record.figures)
        self._figure = figure = self._figure or headline(figures)
        if figure not in figures or not (figures[figure] is None or is_real(figures[figure])):
            numbers = [name for name, value in figures.items() if is_real(value)]
            raise InputError(f"optimize={figure} is not among the figures: {listing(numbers, 30)}.")
        direction = self._hydra.hydra.sweeper.direction
        if self._is_presumed and self.request.task.goals.get(figure) != direction:
            raise InputError(f"The headline here is {figure}. Add optimize={figure}.")
        return math.nan if figures[figure] is None else figures[figure]

    def _record(self) -> Record:
        sweeper = self._hydra.hydra.sweeper
        values = {slot.name: self._value(slot) for slot in self.slots.values()}
        return with_best(super()._record(), values, str(self._figure), sweeper.direction)

    def _config(self) -> Config:
        return super()._config() | {"optimize": self._figure} | sweeper_config(self._hydra.hydra)


def _label(value: Any) -> str:
    return QuotedString(chained(value), Quote.single).with_quotes()
