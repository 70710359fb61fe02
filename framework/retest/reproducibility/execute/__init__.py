"""Running a pipeline under two conditions, as far as a plan says."""

from retest.data.target import Target as Target
from retest.reproducibility.execute.grid import CommandGrid as CommandGrid
from retest.reproducibility.execute.pipeline import Pipeline as Pipeline
from retest.reproducibility.execute.rounds import execute_plan as execute_plan
from retest.reproducibility.execute.state import is_study_of as is_study_of
