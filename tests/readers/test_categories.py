"""Values that are words or codes."""

import numpy as np
import pandas as pd
import pytest

from retest import InputError
from retest.io.from_python import as_measurements

WIDE = "id,rater1,rater2\na,none,mild\nb,severe,\nc,mild,mild\n"
LONG = "id,rater,grade\na,1,none\na,2,mild\nb,1,severe\nb,2,NA\nc,1,mild\nc,2,mild\n"
GRADES = ["none", "mild", "severe", "mild", "mild"]


def named(data):
    return [data.levels[code] for code in data.values.ravel()]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (WIDE, {}),
        ("rater1,rater2\nnone,mild\nsevere,\nmild,mild\n", {}),
        (WIDE.replace("rater1,rater2", "Ann,Bo"), {"session_columns": ("Ann", "Bo")}),
        (LONG, {"session": "rater"}),
        (LONG, {"session": "rater", "value": "grade"}),
    ],
)
def test_a_skipped_rating_costs_only_itself(content, options, write, read):
    found = read(write("t.csv", content), categories=True, **options)
    assert (named(found), len(set(found.items)), found.ordered) == (GRADES, 3, False)


def test_codes_keep_their_numbers_and_gaps_stay(write, read):
    path = write("t.csv", "id,x,y\na,1,5\na,2.0,\nb,5,2\nb,5,1\n")
    found = read(path, categories=True)
    np.testing.assert_array_equal(found.values, [[1, 5], [2, np.nan], [5, 2], [5, 1]])
    assert (found.levels, found.ordered) == ({1: "1", 2: "2", 5: "5"}, True)


def test_levels_give_the_order_and_the_spelling(write, read):
    path = write("t.csv", WIDE.replace("c,mild", "c,Mild"))
    with pytest.raises(InputError, match="differ only in how they are typed"):
        read(path, categories=True)
    found = read(path, categories=True, levels=("none", "mild", "moderate", "severe"))
    assert (found.values.ravel().tolist(), found.ordered) == ([0, 1, 3, 1, 1], True)
    with pytest.raises(InputError, match="levels= lacks 'severe'"):
        read(path, categories=True, levels=("none", "mild"))
    with pytest.raises(InputError, match="levels= is for a statistic that takes categories"):
        read(path, levels=("none", "mild"))


def test_other_text_is_not_taken_for_ratings(write, read):
    with pytest.raises(InputError, match="unclear which of 'eye', 'grade'"):
        read(write("t.csv", "id,eye,grade\na,L,mild\na,R,bad\nb,L,bad\n"), categories=True)


def test_arrays_and_frames_are_coded_alike():
    grades, items = [*GRADES[:3], None, *GRADES[3:]], list("aabbcc")
    frame = pd.DataFrame({"id": items, "grade": grades})
    for X, labels in [(grades, items), (np.array(grades), items), (frame, "id")]:
        assert named(as_measurements(X, labels, categories=True)) == GRADES
    frame["grade"] = pd.Categorical(grades, ["none", "mild", "severe"], ordered=True)
    for X, labels in [(frame, "id"), (frame["grade"], items)]:
        assert as_measurements(X, labels, categories=True).values[:, 0].tolist() == [0, 1, 2, 1, 1]
