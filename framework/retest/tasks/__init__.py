"""The built-in tasks, and the base class for a task that reads measurements."""

from retest.interfaces import Task, hookimpl
from retest.tasks.reading import ReadingTask as ReadingTask


@hookimpl
def retest_components() -> list[type[Task]]:
    # Imported here, so that a plugin that wants the base class does not load them all.
    from retest.tasks.demo import Demo
    from retest.tasks.diff import Diff
    from retest.tasks.effect import Effect
    from retest.tasks.evaluate import Evaluate
    from retest.tasks.execute import Execute
    from retest.tasks.plan import Plan
    from retest.tasks.power import Power
    from retest.tasks.predict import Predict
    from retest.tasks.rank import Rank
    from retest.tasks.reproduce import Reproduce
    from retest.tasks.score import Score
    from retest.tasks.search import Search
    from retest.tasks.simulate import Simulate
    from retest.tasks.snapshot import Snapshot
    from retest.tasks.variance import Variance

    return [
        Demo,
        Score,
        Rank,
        Search,
        Variance,
        Power,
        Simulate,
        Effect,
        Evaluate,
        Diff,
        Snapshot,
        Reproduce,
        Plan,
        Execute,
        Predict,
    ]
