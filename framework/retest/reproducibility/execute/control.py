"""A second run of the first condition, which tells noise from change."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from retest.reproducibility.execute.running import settle
from retest.reproducibility.execute.state import SubjectState
from retest.reproducibility.execute.subject import SubjectJob
from retest.reproducibility.execute.version import EditedError

_SIDE = 0


class ControlState(SubjectState):
    """`trees/control/SUBJECT` holds the outputs, and `state/SUBJECT/control` the rest."""

    @property
    def folder(self) -> Path:
        return super().folder / "control"

    def out(self, side: int) -> Path:
        return self.root / "trees" / "control" / self._name


@dataclass(frozen=True)
class ControlJob(SubjectJob):
    def is_done(self) -> bool:
        run = self.state.run(_SIDE)
        return bool(run and self._watch(_SIDE).still_holds(run))

    def run(self) -> str | None:
        """Returns the cause of a failure, after which no outputs are left to be compared."""
        try:
            with self.state.locked() as lock:
                for path in self.state.receipts():
                    settle(path, self.pipeline.grace)
                cause = None if self._run_side(_SIDE, lock) else self._cause()
        except (OSError, EditedError) as error:
            cause = str(error)
        if cause:
            shutil.rmtree(self.state.out(_SIDE), ignore_errors=True)
        return cause
