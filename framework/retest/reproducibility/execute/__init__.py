"""Running a pipeline under two conditions, as far as a plan says."""

from retest.data.target import Target
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.result import Execution
from retest.reproducibility.execute.rounds import execute_plan

__all__ = ["Execution", "Pipeline", "Target", "execute_plan"]
