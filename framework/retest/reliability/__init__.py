"""Score, test, compare and rank repeated measurements, and plan a study."""

from typing import TYPE_CHECKING, Any

from retest.reliability.inputs import as_dataset as as_dataset
from retest.reliability.inputs import dataset as dataset
from retest.reliability.matching import match as match
from retest.reliability.pipeline import Pipeline as Pipeline
from retest.reliability.ranking.comparing import compare as compare
from retest.reliability.ranking.ranking import rank as rank
from retest.reliability.ranking.ranking import rank_pipelines as rank_pipelines
from retest.reliability.ranking.score_table import rank_scores as rank_scores
from retest.reliability.scoring.permutation import permutation_test as permutation_test
from retest.reliability.scoring.scoring import score as score
from retest.results.compare import ComparisonResult as ComparisonResult
from retest.results.permutation import PermutationTestResult as PermutationTestResult
from retest.results.rank import RankResult as RankResult
from retest.results.score import ScoreResult as ScoreResult
from retest.utils.lazy import imported

if TYPE_CHECKING:
    from retest.reliability.effect.dcorr import distance_correlation as distance_correlation
    from retest.reliability.effect.trend import STATISTICS as STATISTICS
    from retest.reliability.effect.trend import effect_size as effect_size
    from retest.reliability.power.designing import design_study as design_study
    from retest.reliability.power.designing import length_unit as length_unit
    from retest.reliability.power.planning import REPEATS as REPEATS
    from retest.reliability.power.planning import plan_study as plan_study
    from retest.reliability.search.extracting import ExtractingRunner as ExtractingRunner
    from retest.reliability.search.searching import search_pipelines as search_pipelines
    from retest.reliability.search.space import Candidate as Candidate
    from retest.reliability.search.space import Roster as Roster
    from retest.reliability.search.space import Runner as Runner
    from retest.reliability.search.space import combinations as combinations
    from retest.reliability.simulating import draw_twice as draw_twice
    from retest.reliability.simulating import simulate as simulate
    from retest.results.search import SearchResult as SearchResult

# Loaded on first use: a score needs none of them.
_HOMES = {
    "retest.reliability.effect.dcorr": ("distance_correlation",),
    "retest.reliability.effect.trend": ("STATISTICS", "effect_size"),
    "retest.reliability.power.designing": ("design_study", "length_unit"),
    "retest.reliability.power.planning": ("REPEATS", "plan_study"),
    "retest.reliability.search.extracting": ("ExtractingRunner",),
    "retest.reliability.search.searching": ("search_pipelines",),
    "retest.reliability.search.space": ("Candidate", "Roster", "Runner", "combinations"),
    "retest.reliability.simulating": ("draw_twice", "simulate"),
    "retest.results.search": ("SearchResult",),
}

__all__ = [
    "ComparisonResult",
    "PermutationTestResult",
    "Pipeline",
    "RankResult",
    "ScoreResult",
    "as_dataset",
    "compare",
    "dataset",
    "match",
    "permutation_test",
    "rank",
    "rank_pipelines",
    "rank_scores",
    "score",
]
__all__ += [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    return imported(__name__, name, _HOMES)


def __dir__() -> list[str]:
    return __all__
