"""`retest execute`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from retest.interfaces import Context, InputError
from retest.io import read_noted_plan, read_plan
from retest.options import command_option, option
from retest.reproducibility.execute import Pipeline, execute_plan, is_study_of
from retest.results import Record
from retest.tasks.diff import ComparingTask


@dataclass(frozen=True, kw_only=True)
class PipelineTask(ComparingTask):
    """The options that say how the user's pipeline is run."""

    resumes = True
    launches = True

    command: tuple[str, ...] = command_option(
        "The program and its arguments, with {subject}, {out} and {condition}. No shell."
    )
    command_b: tuple[str, ...] = command_option(
        "The second condition's command, if it has its own."
    )
    conditions: tuple[str, ...] = option(("a", "b"), "The two values of {condition}.")
    resumable: bool = option(False, "The pipeline skips the steps whose outputs it finds.")
    timeout: float | None = option(None, "Seconds after which a run counts as failed.")
    grace: float = option(5.0, "Seconds between SIGTERM and SIGKILL, and that a daemon may idle.")
    code: tuple[str, ...] = option(
        (), "More files or folders of the pipeline, which must not change during the study."
    )
    allow_edits: tuple[str, ...] = option((), "Files whose edits change no output.")
    save_command: bool = option(
        False, "Save the whole command. By default: its program, its placeholders and a digest."
    )

    def pipeline(self) -> Pipeline:
        if os.name != "posix":
            raise InputError(f"`retest {self.name}` needs Linux or macOS. On Windows, use WSL.")
        return Pipeline(
            self.command,
            self.command_b,
            self.conditions,
            self.resumable,
            self.timeout,
            self.grace,
            self.code,
            self.allow_edits,
        )


@dataclass(frozen=True, kw_only=True)
class Execute(PipelineTask):
    """Run a pipeline for each subject of a plan, under two conditions, and compare the outputs.

    Each run is stopped once its planned files are final. The same out= resumes after a crash,
    and takes later rounds, unless the pipeline was edited. The exit status is 1 if a subject
    failed or a file cannot be read.
    """

    name = "execute"
    plots = "retest.results.plots.execute"
    usage = "PLAN -- COMMAND..."
    examples = (
        "retest execute plan/ out=study 'conditions=[old,new]' -- "
        "apptainer run {condition}.sif {subject} {out}",
        "retest execute plan.csv out=study 'command=[old/run,{subject},{out}]' "
        "'command_b=[new/run,{subject},{out}]'",
    )
    takes = "all"

    pilots: int = option(2, "Subjects to watch to their end before any run is stopped early.")

    def run(self, context: Context) -> Record:
        if len(self.inputs) != 1:
            raise InputError(
                f"`retest execute` needs one plan, not {len(self.inputs)} inputs. "
                "The command goes after two dashes."
            )
        plan, notes = read_noted_plan(self.inputs[0])
        record = execute_plan(
            plan,
            self.pipeline(),
            context.folder,
            self.comparison(),
            pilots=self.pilots,
            launch=context.map,
        ).to_record()
        return replace(record, notes=[*record.notes, *notes])

    def began(self, folder: Path) -> bool:
        subjects = [target.subject for plan in self.inputs for target in read_plan(plan)]
        return is_study_of(folder, subjects, self.pipeline(), self.comparison().exclude)
