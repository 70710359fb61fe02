"""Extractors, and denoising choices as stages of a ranking."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

import retest
from retest.interfaces import Extractor
from retest.io.records import read_record
from retest.registry import installed
from retest.testing import check_extractor
from retest_plugins.readers.numpy_arrays import NumpyArrays

SERIES = np.random.default_rng(0).normal(size=(61, 4)).cumsum(axis=0) * [1, 10, 100, 1000]


@pytest.mark.parametrize("extractor", installed("extractor"), ids=lambda e: e.name)
def test_built_in_extractors_conform(extractor):
    check_extractor(extractor)


@dataclass(frozen=True)
class Lagged(Extractor):
    name = "lagged"
    gives = "directed_edges"

    def __call__(self, series):
        return series[:-1].T @ series[1:]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"gives": "edges"}, "not symmetric"),
        ({"gives": "regions"}, "must give the shape"),
        ({"__call__": lambda self, s: np.triu(s.T @ s)}, "order of the regions"),
        ({"__call__": lambda self, s: s.T @ s * np.nan}, "not finite"),
        ({"__call__": lambda self, s: np.random.default_rng().random((5, 5))}, "called again"),
        ({"__call__": lambda self, s: s.T @ np.negative(s, out=s)}, "changes its input"),
        ({"clean": lambda self, series, confounds, denoising: series}, "does not remove"),
    ],
)
def test_broken_extractors_are_caught(changes, fault):
    check_extractor(Lagged())
    with pytest.raises(AssertionError, match=fault):
        check_extractor(type("Broken", (Lagged,), changes)())


def test_each_extractor_matches_its_formula(tmp_path, read):
    np.save(tmp_path / "sub-1_ses-1", SERIES)

    def extracted(extractor):
        found = read(tmp_path, extractor=extractor, detrend=True)
        return found.space.unflatten(found.values[0]).to_numpy()

    def left_of(y, *columns):
        design = np.column_stack([np.ones(61), np.arange(61), *columns])
        return y - design @ np.linalg.lstsq(design, y)[0]

    detrended = left_of(SERIES)
    np.testing.assert_allclose(extracted("amplitude"), detrended.std(axis=0, ddof=1))
    assert extracted(Lagged())[2, 1] == pytest.approx(detrended[:-1, 2] @ detrended[1:, 1])
    direct = np.corrcoef(left_of(SERIES[:, :2], SERIES[:, 2:]).T)[0, 1]
    unshrunk = retest.component("extractor", "partial_correlation", shrinkage=1e-10)
    assert extracted(unshrunk)[0, 1] == pytest.approx(direct)


def test_denoising_choices_are_stages_and_each_file_is_read_once(tmp_path, cli, monkeypatch):
    rng, opened, read = np.random.default_rng(0), Counter(), NumpyArrays.read
    (folder := tmp_path / "scans").mkdir()
    for item in range(8):
        mixing = rng.normal(size=(5, 5))
        for session in (1, 2):
            drift = np.outer(np.arange(80), rng.normal(size=5))
            scan = rng.normal(size=(80, 5)) @ mixing + drift
            np.save(folder / f"sub-{item}_ses-{session}_bold", scan)
            np.save(folder / f"sub-{item}_ses-{session}_motion", rng.normal(size=80))
    monkeypatch.setattr(
        NumpyArrays, "read", lambda self, path: opened.update([path]) or read(self, path)
    )
    stages = ["extractor=correlation,partial_correlation", "detrend=false,true"]
    stages += ["confounds=null,*_motion.npy", "band_pass=[],[0.001,0.2]", "tr=2"]
    run = cli("rank", folder, *stages)
    tables = read_record(run.folder).tables
    leaders = tables["stages"].set_index("stage")["leader"]
    assert (len(leaders), leaders["detrend"]) == (4, "true")
    assert (len(opened), set(opened.values())) == (32, {1})
    values = tables["results"].set_index("pipeline")
    assert len(values) == 16
    alone = ["extractor=partial_correlation", "detrend=true", "confounds=*_motion.npy"]
    scored = cli("score", folder, *alone, "band_pass=[0.001,0.2]", "tr=2", "n_resamples=0")
    name = "partial_correlation, detrend=true, confounds=*_motion.npy, band_pass=[0.001,0.2]"
    assert values.loc[name, "value"] == pytest.approx(scored.result["value"])
    one_each = cli("rank", folder, *alone, "band_pass=[0.001,0.2]", "tr=2", "transform=raw,rank")
    assert one_each.result["value"] >= scored.result["value"]
