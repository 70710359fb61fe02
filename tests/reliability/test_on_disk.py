"""A folder that is too large to hold gives what it would give in memory."""

import errno
import os
import pickle
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import retest
from retest.data import disk, features
from retest.data.disk import DiskTable
from retest.data.features import is_on_disk
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Array
from retest.io import ReadOptions, read_measurements
from retest.io.scans.shelf import Shelf, release
from retest.registry import component
from retest.reliability import Pipeline, dataset, rank_pipelines
from retest.utils import scratch
from retest_plugins.distances import _gram
from retest_plugins.transforms._ranks import average_ranks

ITEMS, REPEATS, WIDTH = 8, 3, 700
TRANSFORMS = [
    "raw",
    "rank",
    "log",
    "cpm",
    "center",
    "unit",
    "unit_variance",
    "zscore_rows",
    "minmax_rows",
    "zscore",
    "minmax",
    "rank_features",
    "remove_group_means",
]


def counts(width=WIDTH, items=ITEMS):
    rng = np.random.default_rng(0)
    means = np.repeat(rng.uniform(1.7, 2.3, (items, width)), REPEATS, axis=0)
    return rng.poisson(means).astype(np.float32)


def saved(folder, X, save=np.save, suffix="npy"):
    for row, values in enumerate(X):
        save(folder / f"sub-{row // REPEATS:02}_ses-{row % REPEATS + 1}.{suffix}", values)
    return folder


def on_disk(X):
    table = DiskTable(X.shape, X.dtype)
    table[:] = X
    return table


@pytest.fixture
def small_limits(monkeypatch):
    """Nothing of the size of these tests' tables may be loaded whole."""
    monkeypatch.setattr(disk, "MOST_HELD_CELLS", 10_000)
    monkeypatch.setattr(disk, "MOST_LOADED_CELLS", 10_000)
    monkeypatch.setattr(disk, "_BLOCK_CELLS", (3500, 2400))


@pytest.fixture
def both(request, monkeypatch):
    """The answer of some work on a folder in memory, and then on disk."""
    monkeypatch.setattr(_gram, "_COLUMNS", 64)
    monkeypatch.setattr(_gram, "_MOST_DIRECT", 0)

    def answers(folder, work, **options):
        held = read_measurements(folder, ReadOptions(**options))
        expected = work(held)
        request.getfixturevalue("small_limits")
        data = read_measurements(folder, ReadOptions(**options))
        assert is_on_disk(data.values)
        assert not is_on_disk(held.values)
        assert data.notes == held.notes
        assert data.values.dtype == held.values.dtype
        np.testing.assert_array_equal(list(data.values), held.values)
        return expected, work(data)

    return answers


def scored(**options):
    def work(data):
        result = retest.score(data, n_resamples=19, rng=0, **options)
        return result.value, *result.interval, result.pvalue, result.measurements.to_csv()

    return work


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms(tmp_path, both, transform):
    held, found = both(saved(tmp_path, counts()), scored(transform=transform))
    assert found == held


@pytest.mark.parametrize(
    "distance", ["sqeuclidean", "cosine", "correlation", "spearman", "dice", "jaccard"]
)
@pytest.mark.parametrize("scale", [1, 0.1])
def test_distances(tmp_path, both, distance, scale):
    def work(data):
        return dataset(data, distance=distance).distances.whole()

    np.testing.assert_array_equal(*both(saved(tmp_path, scale * counts()), work))


@pytest.mark.parametrize(("step", "offset"), [(1, 0), (1, 1e12), (2**-10, 1e6), (2**30, 2**60)])
def test_ties_and_offsets_keep_the_exact_order(tmp_path, both, step, offset):
    whole = (counts() > 5).astype(float)
    whole[4] = whole[0]
    folder = saved(tmp_path, step * whole + offset)
    held, found = both(folder, lambda data: dataset(data).distances.whole())
    np.testing.assert_array_equal(found, held)
    exact = rankdata(cdist(whole, whole, "sqeuclidean"), axis=1)
    np.testing.assert_array_equal(rankdata(found, axis=1), exact)


@pytest.mark.parametrize("most_held", [0, 100])
@pytest.mark.parametrize(("name", "metric"), [("manhattan", "cityblock"), ("hamming", "hamming")])
def test_sums_over_features(tmp_path, both, monkeypatch, most_held, name, metric):
    monkeypatch.setattr(_gram, "_WHOLE_GRAM", most_held)
    monkeypatch.setattr("retest_plugins.distances._summed._ROWS", 5)
    X = counts() + 1e6
    for found in both(saved(tmp_path, X), lambda data: dataset(data, distance=name).distances):
        np.testing.assert_array_equal(found.whole(), cdist(X, X, metric))


def test_more_rows_than_are_kept(tmp_path, both, monkeypatch):
    monkeypatch.setattr("retest.inference.row_matrix.KEPT_SIZE", 0)
    monkeypatch.setattr(_gram, "_WHOLE_GRAM", 0)
    held, found = both(saved(tmp_path, 1e6 + (counts() > 5) / 1024), scored())
    assert found == held


def test_ranking(tmp_path, both):
    def work(data):
        shuffled = data.take(np.random.default_rng(0).permutation(len(data.items)))
        pipelines = [Pipeline(name, {"": shuffled}, name) for name in ("raw", "rank", "log")]
        return rank_pipelines(pipelines).table

    pd.testing.assert_frame_equal(*both(saved(tmp_path, counts()), work), check_exact=True)


@pytest.mark.parametrize("layout", ["crossed", "lacking", "strata"])
def test_the_icc_of_each_feature(tmp_path, both, monkeypatch, layout):
    def work(data):
        data = data.take(np.arange(1, len(data.items))) if layout == "lacking" else data
        data = replace(data, strata=data.items < "06") if layout == "strata" else data
        result = retest.score(data, statistic="icc", n_resamples=19, rng=0, agreement=True)
        return result.value, *result.interval, result.pvalue, result.agreement.to_csv()

    monkeypatch.setattr("retest_plugins.statistics._blocks._BLOCK_CELLS", 4000)
    monkeypatch.setattr("retest_plugins.statistics._icc_prepared._MOST_PERMUTED", 10)
    monkeypatch.setattr("retest.reliability.features.agreement._BLOCK_CELLS", 4000)
    held, found = both(saved(tmp_path, counts(450, items=12)), work)
    assert found == held


def test_copies_and_constants_are_flagged(tmp_path, both):
    X = counts()
    X[7], X[20] = X[1], 2
    held, found = both(saved(tmp_path, X), scored())
    assert found == held
    assert "duplicate" in found[-1]
    assert "constant" in found[-1]


@pytest.mark.parametrize("missing", ["median", "drop_features", "drop_measurements"])
@pytest.mark.parametrize(("gap", "codes"), [(np.nan, ()), (-999, ()), (-5, ("-5",))])
def test_gaps(tmp_path, both, missing, gap, codes):
    X = counts()
    X[[2, 17], [650, 3]] = gap
    held, found = both(saved(tmp_path, X), scored(), missing=missing, missing_codes=codes)
    assert found == held


def test_named_features_in_any_order_are_excluded_and_binned(tmp_path, both):
    names = [f"chr1:{300_000 * place}" for place in range(WIDTH)]

    def save(path, values):
        table = pd.DataFrame({"amplicon": names, "count": values})
        table[:: -1 if "ses-2" in path.name else 1].to_csv(path, index=False)

    folder = saved(tmp_path, counts(), save, "csv")
    held, found = both(folder, scored(transform="bin"), exclude=("chr1:3*",))
    assert found == held


def test_images_with_a_background(tmp_path, both):
    X = np.random.default_rng(0).normal(size=(ITEMS * REPEATS, 9, 9, 9))
    X[:, 0], X[5, 3, 3, 3] = np.nan, np.nan
    held, found = both(saved(tmp_path, np.asfortranarray(X)), scored())
    assert found == held


def test_connectomes(tmp_path, both):
    X = counts(40 * 40).reshape(-1, 40, 40)
    held, found = both(saved(tmp_path, X + X.transpose(0, 2, 1)), scored())
    assert found == held


@pytest.mark.parametrize(
    ("cell", "transform", "said"),
    [((19, 611), "log", "sub-06_ses-2.npy .* feature '612' is -1"), ((..., 611), None, "'612'")],
)
def test_refusals_name_the_same_place(tmp_path, both, cell, transform, said):
    X = counts()
    X[cell] = -1 if transform else 1e4 * np.arange(len(X))

    def work(data):
        with pytest.raises(InputError, match=said) as refusal:
            retest.score(data, transform=transform)
        return str(refusal.value)

    held, found = both(saved(tmp_path, X), work)
    assert found == held


@pytest.mark.parametrize(
    "options", [{"statistic": "picc"}, {"distance": "chebyshev"}, {"transform": np.sqrt}]
)
def test_what_needs_every_cell_is_loaded_up_to_a_limit(tmp_path, both, monkeypatch, options):
    def work(data):
        if is_on_disk(data.values):
            with pytest.raises(NotApplicableError, match=r"24 × 700 .* at most 416 features"):
                retest.score(data, **options)
            monkeypatch.setattr(disk, "MOST_LOADED_CELLS", 20_000)
        return scored(**options)(data)

    held, found = both(saved(tmp_path, counts()), work)
    assert found == held


def test_too_many_gaps_are_refused(tmp_path, small_limits, monkeypatch):
    monkeypatch.setattr(features, "MOST_GAPS", 100)
    X = counts()
    X[:, :5] = np.nan
    with pytest.raises(InputError, match="More than 100 values are missing"):
        read_measurements(saved(tmp_path, X))


def test_memory_stays_far_below_the_table(tmp_path, small_limits, monkeypatch):
    monkeypatch.setattr(_gram, "_COLUMNS", 1024)
    monkeypatch.setattr(disk, "MOST_LOADED_CELLS", 10**6)
    monkeypatch.setattr(disk, "_BLOCK_CELLS", (2**15, 2**15))
    X = counts(20_000, items=40)
    folder = saved(tmp_path, X)
    retest.score(X[:6, :50], [0, 0, 1, 1, 2, 2])  # imports
    tracemalloc.start()
    retest.score(read_measurements(folder), transform=["rank", "log"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size / 3


def test_indexing_and_reductions_are_numpys(small_limits):
    X = counts(400)
    rows, mask = np.array([5, 0, 5, 23]), X[0] > 2
    table = on_disk(X)
    for key in [3, -1, rows, X[:, 0] > 2, (2, 7), (rows, -1), (slice(2, 9, 3), mask)]:
        np.testing.assert_array_equal(table[key], X[key], strict=True)
    for key in np.s_[:, 390:999], np.s_[4, ::7], np.s_[:, []], np.s_[:0]:
        np.testing.assert_array_equal(table[key], X[key], strict=True)
    for change in [np.s_[0], np.s_[rows, 3], np.s_[2:4, 10:20]]:
        table[change] = X[change] = X.max() + 1
        some, wanted = table.take(rows, 0).astype(float), X[rows].astype(float)
        for name in ("min", "max", "sum", "any"):
            for axis in (0, 1, None):
                found = getattr(some, name)(axis=axis)
                np.testing.assert_array_equal(found, getattr(wanted, name)(axis=axis))
    np.testing.assert_array_equal(table - 1, X - 1)
    assert table.T.tolist() == X.T.tolist()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(table)), X, strict=True)
    with pytest.raises(ValueError, match="read-only"):
        table.sort()


@pytest.mark.skipif(sys.platform != "linux", reason="counts pages as Linux does")
def test_files_that_wait_do_not_stay_in_memory(tmp_path, small_limits):
    shelf = Shelf(tmp_path, 32)
    for number in range(32):
        shelf.add(Array(np.full(2**17, float(number)), rows=["a", "b"]))
    arrays, before = shelf.contents(), psutil.Process().memory_info().shared
    for number, array in enumerate(arrays):
        assert (array.values == number).all()
        assert array.rows is arrays[0].rows
        release(array)
    assert psutil.Process().memory_info().shared - before < 2**23


def test_the_file_is_private_nameless_and_closed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = on_disk(counts())
    file = table._file._file
    status = os.fstat(file.fileno())
    assert (status.st_mode & 0o777, status.st_nlink, list(tmp_path.iterdir())) == (0o600, 0, [])
    del table
    assert file.closed


def test_a_full_disk_gets_one_line(tmp_path, small_limits, monkeypatch):
    from retest.app.faults import Failure

    def write(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    folder = saved(tmp_path, counts())
    monkeypatch.setattr(os, "pwrite", write)
    for said in ("No space left", "need a temporary file of"):
        with pytest.raises(InputError) as refusal:
            read_measurements(folder)
        failure = Failure.of(refusal.value)
        assert said in failure.cause
        assert "TMPDIR" in failure.cause
        assert (failure.exit_status, failure.cause.count("\n")) == (2, 0)
        monkeypatch.setattr(scratch.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))


@pytest.mark.parametrize(("step", "offset"), [(1, 0), (1, -3), (0.1, 0), (1e6, 0), (1, 2**52)])
def test_ranks_of_long_rows_are_scipys(step, offset):
    X = step * counts(1500, items=1).astype(float) + offset
    np.testing.assert_array_equal(average_ranks(X), rankdata(X, axis=1))


def test_ranks_leave_zeros_out():
    X = counts(1500, items=1).astype(float)
    X[1] = 0
    ranks = np.nan_to_num(rankdata(np.where(X > 0, X, np.nan), axis=1, nan_policy="omit"))
    expected = ranks / np.maximum(ranks.max(axis=1, keepdims=True), 1)
    np.testing.assert_array_equal(component("transform", "rank")(X, None), expected)


@pytest.mark.parametrize("largest", [3, 180, 5000])
def test_single_precision_is_used_only_where_it_is_exact(monkeypatch, largest):
    monkeypatch.setattr(_gram, "_FEWEST_FOR_SINGLE", 1)
    X = np.random.default_rng(0).integers(0, 2 * largest, (20, 700)) / 2
    assert _gram._is_exact_in_single(X[:, :350]) == (largest < 1000)
    np.testing.assert_array_equal(_gram.whole_gram(X), X @ X.T)


def test_variance_components(tmp_path, both, monkeypatch):
    monkeypatch.setattr("retest.reliability.variance.estimation._BATCH_CELLS", 500)
    monkeypatch.setattr("retest.reliability.variance.estimation.batch_size", lambda _: 300)
    folder = saved(tmp_path, counts(1100, items=6))
    held, found = both(folder, lambda data: retest.variance(data).features)
    pd.testing.assert_frame_equal(found, held, check_exact=True)
