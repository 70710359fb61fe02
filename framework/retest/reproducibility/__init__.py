"""Which files change between two conditions: `diff/`, `execute/`, `predict/` and `verdicts`."""

from retest.reproducibility.predict.evaluation import evaluate as evaluate
from retest.reproducibility.predict.evaluation import evaluate_many as evaluate_many
from retest.reproducibility.predict.merging import merge_matrices as merge_matrices
from retest.reproducibility.predict.planning import plan_pilot as plan_pilot
from retest.reproducibility.predict.planning import plan_round as plan_round
from retest.reproducibility.predict.prediction import forecast as forecast
from retest.reproducibility.predict.sampling import next_round as next_round
from retest.reproducibility.predict.sampling import sample as sample
from retest.reproducibility.predict.synthetic import synthetic_matrix as synthetic_matrix
