import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retest import InputError
from retest.io.records import read_record, write_record
from retest.results.record import Record
from retest.utils.text import escape_cell, printable, unescape_cell

NAMES = ["007", "NA", "=1+1", "'=1+1", "-3", "<script>alert(1)</script>", "$x^{$", "a\nb", "é"]


@given(st.text("'=+-@\t\r a1"))
def test_no_cell_is_a_formula_and_every_cell_comes_back(text):
    cell = escape_cell(text)
    assert not cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
    assert unescape_cell(cell) == text


def test_the_terminal_is_sent_no_control_characters():
    assert printable("a\x1b[2Jb\r\né") == "a\\x1b[2Jb\\r\né"


def test_a_record_comes_back_whole(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "=name": NAMES,
            "count": range(9),
            "score": [*rng.normal(size=6), np.nan, np.inf, -0.5],
            "tied": rng.random(9) < 0.5,
            "cell": [0, 1, 0.25, "unreadable", 1, 1, 1, 1, 1],
        }
    )
    figures = {"value": np.float64("inf"), "pvalue": np.nan, "interval": (np.float32(0.5), 1)}
    tables = {"items": table, "none": table[:0]}
    write_record(tmp_path, Record("score", "Said.", figures, tables, {"null": np.arange(3)}))

    json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
    loaded = read_record(tmp_path)
    pd.testing.assert_frame_equal(loaded.tables["items"], table, check_exact=True)
    assert list(loaded.tables["none"]) == list(table)
    assert (loaded.number("value"), loaded.figures["interval"]) == (np.inf, [0.5, 1])
    assert np.isnan(loaded.number("pvalue"))
    assert loaded.arrays["null"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"format": 99, "tables": {}}', "newer retest"),
        ('{"format": 1, "tables": {"../x": "n"}}', "outside its folder"),
        ("[1", "not a retest result"),
    ],
)
def test_a_file_that_is_not_ours_is_refused(tmp_path, content, said):
    (tmp_path / "result.json").write_text(content)
    with pytest.raises(InputError, match=said):
        read_record(tmp_path)
