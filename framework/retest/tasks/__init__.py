"""The built-in tasks, and the base class for a task that reads measurements."""

from importlib import import_module

from retest.interfaces import Task, hookimpl
from retest.tasks.reading import ReadingTask as ReadingTask

# Each is the class `Name` in the module `name`.
_TASKS = (
    *("demo", "score", "rank", "search", "variance", "power", "simulate", "effect"),
    *("evaluate", "diff", "snapshot", "reproduce", "plan", "execute", "predict"),
)


@hookimpl
def retest_components(task: str | None) -> list[type[Task]]:
    names = [name for name in _TASKS if task in (None, name)]
    return [getattr(import_module(f"{__name__}.{name}"), name.capitalize()) for name in names]
