"""Sample, predict, evaluate, diff and execute."""

from retest.reproducibility.predict.evaluation import (
    Evaluation,
    Evaluations,
    evaluate,
    evaluate_many,
)
from retest.reproducibility.predict.prediction import Forecast, forecast
from retest.reproducibility.predict.sampling import next_round, sample
from retest.reproducibility.predict.synthetic import synthetic_matrix

__all__ = [
    "Evaluation",
    "Evaluations",
    "Forecast",
    "evaluate",
    "evaluate_many",
    "forecast",
    "next_round",
    "sample",
    "synthetic_matrix",
]
