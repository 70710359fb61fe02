"""The data files of SPSS, Stata, SAS and R."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
from rdata.unparser import unparse_file

from retest import InputError, registry
from retest.io import read_table
from retest.testing import check_reader

FRAME = pd.DataFrame(
    {
        "subject": ["007", "007", "7", "7"],
        "visit": [1.0, 2, 1, 2],
        "hand": [1.0, 2, 2, 1],
        "q1": [1.0, 3, 2, 1],
        "q2": [2.0, 1, 3, 2],
        "score": [1.5, 99, 2.5, 4],
        "seen": [date(2020, 1, day) for day in (5, 9, 2, 20)],
    }
)
LIKERT = {1: "never", 2: "sometimes", 3: "often"}
LABELS = {
    "visit": {1: "baseline", 2: "retest"},
    "hand": {1: "left", 2: "right"},
    "q1": LIKERT,
    "q2": LIKERT,
    "score": {99: "refused"},
}


def save_spss(path):
    packed = path.suffix == ".zsav"
    gaps = {"score": [{"lo": 90, "hi": 99}]}
    pyreadstat.write_sav(
        FRAME, path, compress=packed, variable_value_labels=LABELS, missing_ranges=gaps
    )


def save_stata(path):
    frame, labels = FRAME.assign(score=[1.5, "a", 2.5, 4.0]), LABELS | {"score": {"a": "refused"}}
    pyreadstat.write_dta(
        frame, path, variable_value_labels=labels, missing_user_values={"score": ["a"]}
    )


@pytest.mark.parametrize(
    ("name", "reader", "save"),
    [("t.sav", "spss", save_spss), ("t.zsav", "spss", save_spss), ("t.dta", "stata", save_stata)],
)
def test_labels_missing_codes_and_dates(name, reader, save, tmp_path, read):
    save(path := tmp_path / name)
    with pytest.raises(InputError, match=r"(?s)1 missing value.*'score'"):
        read(path)
    found = read(path, missing="median", covariates=["hand"])
    assert found.values.tolist() == [[1, 2, 1.5], [3, 1, 2.5], [2, 3, 2.5], [1, 2, 4]]
    assert (list(found.items), list(found.sessions[:2])) == (
        list(FRAME.subject),
        ["baseline", "retest"],
    )
    assert list(found.covariates["hand"]) == ["left", "right", "right", "left"]
    assert "Read 'visit', 'hand' by their value labels" in " ".join(found.notes)
    as_codes = registry.component("reader", reader, codes=True)
    assert read(path, reader=as_codes, session="visit", value="hand").values[:, 0].tolist() == [
        1,
        2,
        2,
        1,
    ]
    check_reader(as_codes, path)


@pytest.mark.parametrize(
    ("suffix", "shown", "stored", "day"),
    [
        ("sav", "ADATE10", 13_797_216_000, "2020-01-01"),
        ("sav", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("dta", "%td", 21_915, "2020-01-01"),
        ("dta", "%tdDD/NN/CCYY", 21_915, "2020-01-01"),
        ("dta", "%tm", 722, "2020-03"),
        ("dta", "%tw", 2601, "2010-01-08"),
        ("dta", "%tq", 241, "2020-04"),
        ("xpt", "DATE9.", 21_915, "2020-01-01"),
        ("xpt", "MONYY7.", 21_915, "2020-01-01"),
    ],
)
def test_a_date_is_no_feature(suffix, shown, stored, day, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2], "taken": [stored, np.nan]})
    save = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    save(frame, path := tmp_path / f"t.{suffix}", variable_format={"taken": shown})
    table = read_table(path)
    assert (table.text(1)[0].startswith(day), table.text(1)[1]) == (True, "")
    assert table.text_columns().tolist() == [False, True]


def with_attributes(values, **attributes):
    """An R vector as `structure(values, ...)` makes it."""
    vector, rest = convert_python_to_r_object(values), convert_python_to_r_object(None)
    for name, value in attributes.items():
        symbol = rdata.conversion.to_r.build_r_object(
            rdata.parser.RObjectType.SYM, value=convert_python_to_r_object(name).value[0]
        )
        value = (
            value if isinstance(value, rdata.parser.RObject) else convert_python_to_r_object(value)
        )
        rest = rdata.conversion.to_r.build_r_object(
            rdata.parser.RObjectType.LIST, value=(value, rest), tag=symbol
        )
    vector.attributes, vector.info.attributes = rest, True
    vector.info.object = "class" in attributes
    return vector


def test_an_r_data_frame(tmp_path, read):
    frame = FRAME[["subject", "q1", "score", "hand"]].assign(
        subject=pd.Categorical(FRAME.subject), q1=pd.array([1, 3, None, 2], "Int32")
    )
    saved = convert_python_to_r_data(frame.rename(columns={"hand": "taken"}))
    refused = with_attributes(np.array([99.0]), names="refused")
    saved.object.value[2:] = [
        with_attributes(
            FRAME.score.to_numpy(),
            labels=refused,
            na_values=np.array([99.0]),
            **{"class": np.array(["haven_labelled_spss", "haven_labelled"])},
        ),
        with_attributes(np.array([18_262.0, 18_270, 18_300, 18_264]), **{"class": "Date"}),
    ]
    unparse_file(path := tmp_path / "t.rds", saved)
    found = read(path, missing="median")
    assert list(found.items) == list(FRAME.subject)
    assert found.values.tolist() == [[1, 1.5], [3, 2.5], [2, 2.5], [2, 4]]
    assert read_table(path).text(3)[0] == "2020-01-01"
    check_reader(registry.component("reader", "r"), path)


def test_an_r_workspace(tmp_path, read):
    values = FRAME[["q1", "score"]].to_numpy()
    rdata.write_rda(path := tmp_path / "t.RData", {"X": values, "subject": np.array(list("aabb"))})
    found = read(path)
    assert (list(found.items), found.values.tolist()) == (list("aabb"), values.tolist())
