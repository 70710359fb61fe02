"""Running a pipeline under two conditions, as far as a plan says."""

from retest.data.prefix import Prefix as Prefix
from retest.reproducibility.execute.pipeline import PipelineCommand as PipelineCommand
from retest.reproducibility.execute.rounds import execute_plan as execute_plan
