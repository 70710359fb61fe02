"""`retest reproduce`."""

from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import Context, InputError
from retest.options import option
from retest.reproducibility.execute import is_study_of
from retest.reproducibility.reproduce import Aim, reproduce
from retest.results import Record
from retest.tasks.execute import PipelineTask
from retest.tasks.predict import SubjectsTask

_USUAL_RATIO = 0.3


@dataclass(frozen=True, kw_only=True)
class Reproduce(PipelineTask, SubjectsTask):
    """Run a pipeline under two conditions, within a budget, and say what changed and how much.

    Runs a pilot, further rounds and a control, and stops at ratio= or at the goal detect=. The
    same out= resumes after a crash, or goes on to a larger budget. The exit status is 1 if a run
    failed or a file cannot be read.
    """

    name = "reproduce"
    plots = "retest.results.plots.reproduce"
    usage = "-- COMMAND..."
    examples = (
        "retest reproduce subjects=subjects.txt ratio=0.3 out=study 'conditions=[old,new]' -- "
        "apptainer run {condition}.sif {subject} {out}",
        "retest reproduce subjects=subjects.txt detect=0.1 'command=[old/run,{subject},{out}]' "
        "'command_b=[new/run,{subject},{out}]'",
    )
    takes = "none"
    shown = ("n_files_noise", "n_files_rounding", "share_of_time")

    ratio: float | None = option(
        None, "The budget, as a share of the time of a full run. Without detect=, 0.3."
    )
    detect: float | None = option(
        None, "A goal: to find a change that affects this share of the subjects, such as 0.1."
    )
    confidence: float | None = option(None, "The chance of finding it; by default 0.95.")
    control: bool = option(
        True, "Run a few changed subjects again under the first condition, to recognise noise."
    )
    pilots: int = option(5, "Subjects in the pilot, within half of the budget.")

    def run(self, context: Context) -> Record:
        if not self.subjects:
            raise InputError("`retest reproduce` needs subjects=FILE, with a name a line.")
        return reproduce(
            self.subject_names(),
            self.pipeline(),
            context.folder,
            self._aim(),
            self.comparison(),
            control=self.control,
            pilots=self.pilots,
            launch=context.map,
            rng=self.seed,
        ).to_record()

    def began(self, folder: Path) -> bool:
        return is_study_of(folder, self.subject_names(), self.pipeline(), self.comparison().exclude)

    def _aim(self) -> Aim:
        if self.confidence is None:
            is_unset = self.ratio is None and self.detect is None
            return Aim(_USUAL_RATIO if is_unset else self.ratio, self.detect)
        if self.detect is None:
            raise InputError("confidence= belongs to a goal. Add one, such as detect=0.1.")
        return Aim(self.ratio, self.detect, self.confidence)
