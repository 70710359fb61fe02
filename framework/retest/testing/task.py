"""The conformance check for tasks."""

from pathlib import Path
from tempfile import TemporaryDirectory

from retest.interfaces import Context, Task
from retest.io.records import read_record, write_record
from retest.registry import check_class
from retest.testing._measurements import require


def check_task(task: Task) -> None:
    """Raise AssertionError unless the task, as set up, repeats its figures for its seed, leaves
    the writing of its result to retest, and draws its panels from the saved files."""
    check_class(type(task))
    saved = []
    for _ in range(2):
        with TemporaryDirectory() as name:
            folder = Path(name)
            record = task.run(Context(folder))
            untouched = task.resumes or not any(folder.iterdir())
            require(untouched, task, "writes into its folder: return the files in `Record.files`")
            write_record(folder, record)
            saved.append(read_record(folder))
    repeats = task.resumes or saved[0].figures == saved[1].figures  # a pipeline's times vary
    require(repeats, task, "gives other figures for the same seed")
    names = [panel.name for panel in task.panels(saved[0])]
    require(len(set(names)) == len(names), task, "has two panels of one name")
