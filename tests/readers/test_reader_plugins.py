"""The conformance check, and readers from third parties."""

import json
import pickle
import runpy
from dataclasses import dataclass

import networkx as nx
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.io import savemat

from retest import registry
from retest.interfaces import Array, Reader
from retest.testing import check_reader

X = np.array([[1.5, 2], [3, 4]])
SAMPLES = {
    "text": ("csv", lambda path: np.savetxt(path, X, delimiter=",")),
    "excel": ("xlsx", pd.DataFrame(X).to_excel),
    "parquet": ("parquet", pd.DataFrame(X, columns=["a", "b"]).to_parquet),
    "numpy": ("npz", lambda path: np.savez(path, X=X, item=["a", "b"])),
    "matlab": ("mat", lambda path: savemat(path, {"X": X})),
    "h5ad": ("h5ad", lambda path: AnnData(X).write_h5ad(path)),
    "nifti": ("nii.gz", lambda path: nib.save(nib.Nifti1Image(X[None], np.eye(4)), path)),
    "graphml": ("graphml", lambda path: nx.write_graphml(nx.from_numpy_array(X), path)),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_built_in_readers_conform(name, tmp_path):
    suffix, save = SAMPLES[name]
    save(sample := tmp_path / f"sample.{suffix}")
    check_reader(registry.component("reader", name), sample)


@dataclass(frozen=True)
class Json(Reader):
    name = "json_columns"
    suffixes = (".columns",)

    def read(self, path):
        return pd.DataFrame(json.loads(path.read_text()))


def test_a_new_suffix_works_alone_and_in_folders(write, read, monkeypatch):
    own = registry.Registry()
    monkeypatch.setattr(registry, "registry", lambda: own)
    registry.register(Json)
    table = write("t.columns", '{"subject": ["a", "a"], "x": [1, 2.5]}')
    check_reader(Json(), table)
    assert read(table).values.tolist() == [[1], [2.5]]
    write("f/sub-a_ses-1.columns", '{"x": [1], "y": [2]}')
    folder = write("f/sub-a_ses-2.columns", '{"y": [4], "x": [3]}').parent
    assert read(folder).values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"suffixes": ".columns"}, "tuple of lower-case suffixes"),
        ({"read": lambda self, path: pickle.loads(path.read_bytes())}, "unpickles"),
        ({"read": lambda self, path: [1, 2]}, "returned list"),
        ({"read": lambda self, path: np.random.default_rng().random(3)}, "second time"),
        ({"read": lambda self, path: np.array([len(path.name)])}, "name or place"),
        ({"read": lambda self, path: np.array([path.write_text("x")])}, "changes"),
        ({"read": lambda self, path: Array(X, rows=["a"])}, "do not fit"),
        ({"read_numbers": lambda self, path: X}, "other numbers"),
    ],
)
def test_broken_readers_are_caught(changes, fault, write):
    with pytest.raises(AssertionError, match=fault):
        check_reader(type("Broken", (Json,), changes)(), write("t.columns", '{"x": [1]}'))


def test_the_benchmark_runs(root):
    table = runpy.run_path(root / "experiments/benchmarks/reading.py")["main"](4, 20, 6000)
    assert table["input"].nunique() == 4
