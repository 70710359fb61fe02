"""Score, test, compare and rank repeated measurements, and plan a study."""

from retest.reliability.effect.dcorr import distance_correlation as distance_correlation
from retest.reliability.effect.trend import STATISTICS as STATISTICS
from retest.reliability.effect.trend import effect_size as effect_size
from retest.reliability.inputs import as_dataset as as_dataset
from retest.reliability.inputs import dataset as dataset
from retest.reliability.matching import match as match
from retest.reliability.pipeline import Pipeline as Pipeline
from retest.reliability.power.planning import REPEATS as REPEATS
from retest.reliability.power.planning import plan_study as plan_study
from retest.reliability.ranking.comparing import compare as compare
from retest.reliability.ranking.ranking import rank as rank
from retest.reliability.ranking.ranking import rank_pipelines as rank_pipelines
from retest.reliability.ranking.score_table import rank_scores as rank_scores
from retest.reliability.scoring.permutation import permutation_test as permutation_test
from retest.reliability.scoring.scoring import score as score
from retest.reliability.simulating import draw_twice as draw_twice
from retest.reliability.simulating import simulate as simulate
from retest.results.compare import ComparisonResult as ComparisonResult
from retest.results.permutation import PermutationTestResult as PermutationTestResult
from retest.results.rank import RankResult as RankResult
from retest.results.score import ScoreResult as ScoreResult
