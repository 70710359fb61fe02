"""Score, test, compare and rank repeated measurements, and plan a study."""

from retest.reliability.comparing import ComparisonResult as ComparisonResult
from retest.reliability.comparing import compare as compare
from retest.reliability.covariate import distance_correlation as distance_correlation
from retest.reliability.effect_size import effect_size as effect_size
from retest.reliability.inputs import dataset as dataset
from retest.reliability.matching import match as match
from retest.reliability.permutation import PermutationTestResult as PermutationTestResult
from retest.reliability.permutation import permutation_test as permutation_test
from retest.reliability.pipeline import Pipeline as Pipeline
from retest.reliability.planning import plan_study as plan_study
from retest.reliability.rank_result import RankResult as RankResult
from retest.reliability.ranking import rank as rank
from retest.reliability.ranking import rank_pipelines as rank_pipelines
from retest.reliability.score_result import ScoreResult as ScoreResult
from retest.reliability.score_table import rank_scores as rank_scores
from retest.reliability.scoring import score as score
from retest.reliability.simulating import simulate as simulate
