"""Conformance checks for plugin authors. Each raises AssertionError with the cause."""

from retest.testing.comparator import check_comparator as check_comparator
from retest.testing.distance import check_distance as check_distance
from retest.testing.extractor import check_extractor as check_extractor
from retest.testing.factorizer import check_factorizer as check_factorizer
from retest.testing.reader import check_reader as check_reader
from retest.testing.sampler import check_sampler as check_sampler
from retest.testing.simulation import check_simulation as check_simulation
from retest.testing.statistic import check_statistic as check_statistic
from retest.testing.strategy import check_strategy as check_strategy
from retest.testing.task import check_task as check_task
from retest.testing.tester import check_tester as check_tester
from retest.testing.transform import check_transform as check_transform
from retest.testing.writer import check_writer as check_writer
