"""Sample, predict, evaluate, diff and execute."""

from retest.reproducibility.evaluation import Evaluation, Evaluations, evaluate, evaluate_many
from retest.reproducibility.prediction import Forecast, forecast, predict
from retest.reproducibility.sampling import next_round, sample
from retest.reproducibility.synthetic import synthetic_matrix

__all__ = [
    "Evaluation",
    "Evaluations",
    "Forecast",
    "evaluate",
    "evaluate_many",
    "forecast",
    "next_round",
    "predict",
    "sample",
    "synthetic_matrix",
]
