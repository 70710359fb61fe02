"""Arrays with their labels: .npz, .npy, .mat and .h5ad."""

import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from retest import InputError

X = np.array([[1, 0, 2], [0, 3, 4], [5, 0, 0], [6, 7, 0.5]])
ITEMS = ["007", "007", "7", "7"]


def save_mat73(path):
    """HDF5 as MATLAB lays it out: transposed, with text as cells of UTF-16 codes."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("data", data=X.T).attrs["MATLAB_class"] = np.bytes_("double")
        cells = file.create_dataset("subject", (1, 4), h5py.ref_dtype)
        cells.attrs["MATLAB_class"] = np.bytes_("cell")
        for n, item in enumerate(ITEMS):
            text = file.create_dataset(f"#refs#/{n}", data=np.array([[ord(c)] for c in item], "u2"))
            text.attrs["MATLAB_class"] = np.bytes_("char")
            cells[0, n] = text.ref
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_h5ad(path, values=X):
    obs = pd.DataFrame({"donor": pd.Categorical(ITEMS), "rep": [1, 2, 1, 2]}, list("wxyz"))
    anndata.AnnData(values, obs, layers={"twice": values * 2}).write_h5ad(path)


SAVERS = {
    "plain.npz": lambda path: np.savez(path, X=X, items=ITEMS),
    "turned.npz": lambda path: np.savez(path, data=X.T, subject_id=np.array(ITEMS, "S")),
    "cells.mat": lambda path: savemat(path, {"X": X, "subjects": np.array(ITEMS, object)}),
    "chars.mat": lambda path: savemat(path, {"s": {"X": X, "subject": ITEMS}}),
    "hdf5.mat": save_mat73,
    "dense.h5ad": save_h5ad,
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_format(name, tmp_path, read):
    SAVERS[name](tmp_path / name)
    found = read(tmp_path / name)
    assert (list(found.items), found.values.tolist()) == (ITEMS, X.tolist())


def test_sparse_stays_sparse(tmp_path, read):
    gappy = X.copy()
    gappy[3, 1] = np.nan
    save_h5ad(path := tmp_path / "t.h5ad", sparse.csc_matrix(gappy))
    found = read(path, part="twice", missing="median", exclude=("0",))
    assert found.values.toarray().tolist() == [[0, 4], [6, 8], [0, 0], [0, 1]]
    assert (list(found.sessions), list(found.ids)) == (list("1212"), list("wxyz"))


def test_many_cells_a_replicate_are_not_duplicates(tmp_path, read):
    obs = pd.DataFrame({"donor": "a", "replicate": list("1122") * 2}, list("stuvwxyz"))
    anndata.AnnData(np.vstack([X, X + 1]), obs).write_h5ad(tmp_path / "t.h5ad")
    assert read(tmp_path / "t.h5ad").sessions is None


def test_labels_by_position(tmp_path, write, read):
    np.save(path := tmp_path / "t.npy", X)
    assert list(read(path, metadata=write("m.csv", "subject\n" + "\n".join(ITEMS))).items) == ITEMS
    with pytest.raises(InputError, match="is 4 × 3, but there are 2 labels"):
        read(path, metadata=write("m.csv", "subject\na\nb\n"))
    with pytest.raises(InputError, match="metadata="):
        read(path)


def test_a_stack_of_connectomes(tmp_path, read):
    stack = np.stack([np.outer(row, row) for row in X], axis=-1)
    savemat(path := tmp_path / "t.mat", {"conn": stack, "subject": [1, 1, 2, 2]})
    assert read(path).values.tolist() == [[a * b, a * c, b * c] for a, b, c in X]


def test_distances(tmp_path, read):
    distances = abs(X[:, :1] - X[:, 0])
    np.savez(path := tmp_path / "t.npz", D=distances, labels=ITEMS)
    assert read(path, item="labels", precomputed=True).values.tolist() == distances.tolist()


def test_several_arrays_need_a_choice(tmp_path, read):
    np.savez(path := tmp_path / "t.npz", raw=X, smooth=X + 1, item=ITEMS)
    with pytest.raises(InputError, match=r"'raw', 'smooth'.*part="):
        read(path)
    assert read(path, part="smooth").values[0, 0] == 2


def test_pickles_are_never_loaded(tmp_path, read):
    np.savez(path := tmp_path / "t.npz", X=X, item=np.array(ITEMS, object))
    with pytest.raises(InputError, match=r"'item' holds pickled.*astype\(str\)"):
        read(path)


def test_data_in_other_files_are_not_followed(tmp_path, read):
    save_h5ad(path := tmp_path / "t.h5ad")
    with h5py.File(path, "r+") as file:
        file["layers/far"] = h5py.ExternalLink("other.h5", "/X")
    with pytest.raises(InputError, match="points to another file"):
        read(path)


def test_a_missing_extra_gives_the_install_command(tmp_path, read, monkeypatch):
    save_h5ad(path := tmp_path / "t.h5ad")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(InputError, match=r"pip install 'retest\[hdf5\]'"):
        read(path)
