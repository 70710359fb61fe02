"""`retest power`."""

from dataclasses import dataclass

from retest.interfaces import Context, Distance, InputError, Statistic, Transform
from retest.options import choice, option
from retest.reliability import REPEATS, plan_study
from retest.results import Record
from retest.tasks.pipelines import input_names
from retest.tasks.reading import ReadingTask


@dataclass(frozen=True, kw_only=True)
class Power(ReadingTask):
    """How many subjects, and how many repeats?

    From a pilot or an assumed reliability, gives the interval's width and the power of each design
    on a grid, and the cheapest that meets the target. Two pilots are two pipelines to tell apart.
    """

    name = "power"
    plots = "retest.results.plots.power"
    usage = "[PILOT [OTHER_PIPELINE]]"
    takes = "all"
    shown = ("meets_target",)
    examples = (
        "retest power pilot.csv item=ID threshold=0.8 cost_per_item=200 cost_per_repeat=50",
        "retest power pipeline_a/ pipeline_b/",
        "retest power reliability=0.7 statistic=icc width=0.2",
    )

    reliability: float | None = option(None, "With no pilot: the statistic's assumed value.")
    dimensions: float = option(1, "With no pilot: how many independent features there are.")
    width: float | None = option(None, "Target: the interval's width. 0.1 if nothing else is.")
    threshold: float | None = option(None, "Target: show that reliability is above this.")
    power: float = option(0.8, "Target: the power of each test.")
    cost_per_item: float = option(0, "The cost of recruiting a subject.")
    cost_per_repeat: float = option(1, "The cost of each measurement, the first included.")
    n_items: tuple[int, ...] = option(
        (), "The numbers of subjects to try. Default: 10 to 500.", many=True
    )
    n_repeats: tuple[int, ...] = option(REPEATS, "The measurements of each to try.", many=True)
    statistic: Statistic = choice("statistic", "discriminability", "The measure of reliability.")
    distance: Distance = choice("distance", "euclidean", "How measurements are compared.")
    transform: Transform | None = choice("transform", None, "Applied first; [a,b] applies several.")
    confidence_level: float = option(0.95, "The level of intervals; tests are at 1 minus this.")

    def run(self, context: Context) -> Record:
        names = input_names(self.inputs) if self.inputs else []
        if len(set(names)) < len(names):
            raise InputError(f"{self.inputs[0]} is given twice. Give two different pipelines.")
        paths = zip(names, self.inputs, strict=True)
        pilots = {name: self.read(path, self.distance) for name, path in paths}
        try:
            options = self.declared_by(Power)
            if pilots:
                options["loose_ids"] = self.loose_ids
            return plan_study(pilots or None, **options, rng=self.seed).to_record()
        except InputError as error:
            where = " and ".join(map(str, self.inputs))
            raise type(error)(f"{where}: {error}" if where else str(error)) from None
