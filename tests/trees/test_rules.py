"""Tolerances by name, and rules that would do nothing."""

import json

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from retest.interfaces import InputError
from retest.reproducibility.diff import Comparison, diff_trees, snapshot_tree
from trees.samples import pair


def results(path, beta=0.5, p=1e-9):
    columns = {"beta": [beta, 1.5], "p": [p, 0.25]}
    if path.suffix == ".json":
        path.write_text(json.dumps({"fit": columns, "date": "2024-03-01"}))
    elif path.suffix == ".npz":
        np.savez(path, **columns)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_group("fit").update(columns)
    elif path.suffix == ".npy":
        np.save(path, pd.DataFrame(columns).to_records(index=False))
    elif path.suffix == ".nii":
        nib.save(nib.Nifti1Image(np.full((2, 2, 2), beta), np.eye(4)), path)
    elif path.suffix in (".csv", ".txt"):
        pd.DataFrame(columns).to_csv(path, index=False, sep="," if path.suffix == ".csv" else " ")
    else:
        writer = "to_excel" if path.suffix == ".xlsx" else "to_parquet"
        getattr(pd.DataFrame(columns), writer)(path, index=False)


def compared(folder, name, settings, **changes):
    trees = [path.parent for path in pair(folder, name, results, {}, changes)]
    return diff_trees(*trees, Comparison(rules={name: settings}), workers=1)


@pytest.mark.parametrize("ending", ["csv", "txt", "json", "npz", "npy", "h5", "xlsx", "parquet"])
def test_a_tolerance_is_for_the_name_that_it_gives(tmp_path, ending):
    def differs(settings, **changes):
        return compared(tmp_path, f"t.{ending}", settings, **changes).n_different

    for_beta = {"tolerances": {"beta": {"atol": 1e-5}}}
    assert not differs(for_beta, beta=0.500004)
    assert differs(for_beta, beta=0.5004)
    assert differs(for_beta, p=3e-6)
    assert differs({"atol": 1e-5, "tolerances": {"p": {"rtol": 1e-3}}}, p=3e-6)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("t.nii", {"ignore_columns": "p"}, "there is no column"),
        ("t.nii", {"ignore_lines": "p"}, "there is no line"),
        ("t.json", {"ignore_lines": "p"}, "there is no line"),
        ("t.json", {"row_key": "p"}, "there is no table column"),
        ("t.csv", {"ignore_keys": "p"}, "there is no key"),
        ("t.csv", {"ignore_columns": "betas"}, "no such column.*'beta'"),
        ("t.csv", {"row_key": "gene"}, "no such table column"),
        ("t.xlsx", {"row_key": "gene"}, "no such table column"),
        ("t.h5", {"ignore_keys": "fit/q"}, "no such key"),
        ("t.csv", {"tolerances": {"q": {"atol": 1}}}, "no such column or key"),
        ("t.csv", {"tolerances": {"p": 1}}, "must give atol or rtol"),
        ("t.csv", {"tolerances": {"p": {"atol": -1}}}, "atol must be"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(tmp_path, name, settings, message):
    with pytest.raises(InputError, match=message):
        compared(tmp_path, name, settings)


def test_a_wildcard_that_fits_nothing_is_noted(tmp_path):
    found = compared(tmp_path, "t.json", {"ignore_keys": ["fit", "fit/p", "date", "tmp_*"]})
    assert [note for note in found.matrix.notes if "rule" in note] == [found.matrix.notes[0]]
    assert "'tmp_*', but no such key" in found.matrix.notes[0]


def test_a_snapshot_refuses_a_tolerance_by_name(tmp_path):
    results(tmp_path / "t.csv")
    with pytest.raises(InputError, match="holds no values"):
        snapshot_tree(tmp_path, Comparison(rules={"*": {"tolerances": {"p": {"atol": 1}}}}))
