"""Layouts, labels, joins and missing values."""

import numpy as np
import pandas as pd
import pytest

from retest import InputError
from retest.io import read_measurements
from retest.io.from_python import as_measurements

CASE = "id,t1,t2\na,10,14\nb,12,17\nc,15,18\nd,19,25\ne,22,\n"


def rows(found):
    return list(zip(found.items, found.sessions, found.values.tolist(), strict=True))


def table(write, **columns):
    return write("t.csv", pd.DataFrame(columns).to_csv(index=False))


def test_an_empty_session_is_absent(write, read):
    found = read(write("t.csv", CASE))
    assert found.values.ravel().tolist() == [10, 14, 12, 17, 15, 18, 19, 25, 22]
    assert any("1 absent measurement: 'e at t2'" in note for note in found.notes)


@pytest.mark.parametrize("names", ["1,2", "test,retest", "Rater A,Rater B", "bp_1,bp_2"])
def test_session_columns_are_recognised(names, write, read):
    assert list(read(write("t.csv", CASE.replace("t1,t2", names))).sessions[:2]) == names.split(",")


@pytest.mark.parametrize("names", ["height,weight", "f1,f2", "x,y", "acc_x,acc_y"])
def test_features_are_not_taken_for_sessions(names, write, read):
    path = write("t.csv", CASE.replace("t1,t2", names))
    with pytest.raises(InputError, match=rf"session_columns=\[{names}\]"):
        read(path)
    assert len(read(path, session_columns=tuple(names.split(","))).items) == 9


@pytest.mark.parametrize("names", ["FA_1,MD_2,FA_2,MD_1", "1_FA,2_MD,2_FA,1_MD"])
def test_several_features_a_session(names, write, read):
    found = read(write("t.csv", f"id,{names}\na,1,2,3,4\nb,5,6,7,8\n"))
    assert rows(found)[:2] == [("a", "1", [1, 4]), ("a", "2", [3, 2])]


@pytest.mark.parametrize("content", ["rater1,rater2\n1,2\n3,5\n", ",t1,t2\n8,1,2\n9,3,5\n"])
def test_ratings_without_an_id_column(content, write, read):
    found = read(write("t.csv", content))
    assert (found.values.ravel().tolist(), len(set(found.items))) == ([1, 2, 3, 5], 2)


def test_other_columns_beside_the_sessions(write, read):
    with pytest.raises(InputError, match=r"session_columns=\[t1,t2\]"):
        read(write("t.csv", "id,height,t1,t2\na,170,1,2\nb,180,3,4\n"))
    with pytest.raises(InputError, match="candidates are 'speaker'"):
        read(write("t.csv", "id,speaker,mfcc1,mfcc2\n1,a,.1,.2\n2,a,.3,.4\n3,b,.5,.6\n"))


LONG = (
    "subject,visit,roi,fa\na,1,x,1\na,1,y,2\na,2,y,4\na,2,x,3\nb,2,y,9\nb,2,x,7\nb,1,x,5\nb,1,y,6\n"
)


def test_a_long_table(write, read):
    found = read(write("t.csv", LONG), feature="roi", value="fa")
    assert rows(found) == [
        ("a", "1", [1, 2]),
        ("a", "2", [3, 4]),
        ("b", "2", [7, 9]),
        ("b", "1", [5, 6]),
    ]
    assert read(write("t.csv", LONG), feature="roi", value="fa", exclude=("x",)).values[0] == [2]
    with pytest.raises(InputError, match="item 'a', session '1', 'x': 'row 2', 'row 10'"):
        read(write("t.csv", LONG + "a,1,x,1\n"), feature="roi", value="fa")


@pytest.mark.parametrize("options", [{"exclude": ("visit",)}, {"session": "visit"}])
def test_a_long_table_is_not_read_as_repeats(options, write, read):
    with pytest.raises(InputError, match="long table"):
        read(write("t.csv", LONG), **options)


def test_a_feature_typed_in_two_ways_is_not_missing_data(write, read):
    path, options = (
        write("t.csv", LONG.replace("b,2,x", "b,2,X")),
        {"feature": "roi", "value": "fa"},
    )
    with pytest.raises(InputError, match="'x', 'X' differ only in how they are typed"):
        read(path, **options)
    assert read(path, loose_ids=True, **options).values[2].tolist() == [7, 9]
    assert read(write("t.csv", LONG.replace(",y,", ",X,")), **options).space.size == 2


def test_every_duplicate_and_gap_is_named_at_once(write, read):
    path = write("t.csv", "id,s,x,y\na,1,1,\na,1,2,3\nb,1,4,5\nb,1,,6\n")
    with pytest.raises(InputError, match=r"(?s)'row 2', 'row 3'.*'row 4', 'row 5'.*'x', 'y'"):
        read(path, session="s")


@pytest.mark.parametrize(
    ("missing", "values", "note"),
    [
        ("median", [[1, 5], [2, 3], [4, 5], [7, 9]], "Filled 1 missing value"),
        ("drop_features", [[1], [2], [4], [7]], "Dropped 1 feature with missing values: 'y'"),
        ("drop_measurements", [[2, 3], [4, 5], [7, 9]], "'row 2', 'row 6'"),
    ],
)
def test_missing_values(missing, values, note, write, read):
    found = read(write("t.csv", "id,x,y\na,1,NA\na,2,3\nb,4,5\nb,7,9\nb,,\n"), missing=missing)
    assert found.values.tolist() == values
    assert note in " ".join(found.notes)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ([31, 31, 45, 45, 52, 52], "never within one"),
        ([0, 0, 0, 0, 1, 1], "never within one"),
        ([1, 2, 2, 1, 1, 2], "counts the repeats"),
        ([0, 6, 0, 6, 0, 6], "counts the repeats"),
        ([1, 2, 3, 4, 5, 6], "counts the rows"),
    ],
)
def test_labels_do_not_slip_in(column, reason, write, read):
    path = table(write, id=list("aabbcc"), x=[0.5, 1, 7, 3, 2, 9], **{"my code": column})
    with pytest.raises(InputError, match=rf"""(?s){reason}.*'exclude=\["my code"\]'"""):
        read(path)
    assert read(path, exclude=("my code",)).values.shape == (6, 1)
    assert read(path, include=("my code",)).values.shape == (6, 2)
    assert list(read(path, ["my code"]).covariates["my code"]) == column


@pytest.mark.parametrize("name", ["Age", "scan_date", "site_id"])
def test_labels_are_also_known_by_name(name, write, read):
    with pytest.raises(InputError, match="named like a label"):
        read(table(write, subject=list("aabb"), x=[0.5, 1, 7, 3], **{name: [31, 32, 45, 47]}))


@pytest.mark.parametrize(("n_items", "seed"), [(3, 0), (5, 1), (10, 2), (40, 3)])
def test_sparse_counts_pass_but_a_code_among_them_does_not(n_items, seed, write, read):
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(-2, 2, 2000) * rng.lognormal(0, 0.5, (n_items, 2000))
    counts = {f"g{n}": gene for n, gene in enumerate(rng.poisson(np.repeat(rates, 2, 0)).T)}
    items = np.repeat(np.arange(n_items), 2)
    assert read(table(write, id=items, **counts)).values.shape[1] == 2000
    if n_items > 5:
        with pytest.raises(InputError, match=r"exclude=\[code\]"):
            read(table(write, id=items, code=20 + items * 7 % 30, **counts))


def test_small_binary_masks_pass(write, read):
    masks = ["100000", "111000", "010000", "010001", "001111", "110111"]
    lines = [f"{item},{','.join(mask)}" for item, mask in zip("AABBCC", masks, strict=True)]
    assert read(write("t.csv", "\n".join(["id,a,b,c,d,e,f", *lines]))).values.shape == (6, 6)


def test_without_a_plain_id_the_candidates_are_listed(write, read):
    with pytest.raises(InputError, match=r"item=.*candidates are 'speaker'\."):
        read(table(write, speaker=list("aabb"), x=[0.5, 1, 7, 3]))


def test_a_class_called_target_is_not_the_subject(write, read):
    found = read(table(write, id=list("aabb"), x=[0.5, 1, 7, 3], target=list("uuuv")))
    assert list(found.items) == list("aabb")


def test_ids_are_text(write, read):
    assert list(read(write("t.csv", "id,x\n7,1\n7,2\n007,4\n007,6\n")).items) == [
        "7",
        "7",
        "007",
        "007",
    ]


def test_strings(write, read):
    assert list(read(write("t.csv", "id,dna\na,ACG\na,NA\n")).values) == ["ACG", "NA"]
    assert list(read(write("t.csv", "id,x\na,0110\na,01\n"), strings=True).values) == ["0110", "01"]


SAMPLES = "sample,x\ns1,1\ns2,2.5\ns3,4\ns4,7\n"
SHEET = "donor,site,sample\nb,NA,s4\nb,NA,s3\na,EU,s2\na,EU,s1\n"


def test_labels_from_a_second_table(write, read):
    found = read(write("t.csv", SAMPLES), metadata=write("m.csv", SHEET), strata="site")
    assert (list(found.items), list(found.strata)) == (list("aabb"), ["EU", "EU", "NA", "NA"])


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("s4", "S04"), "'S04' and 's4'.*loose_ids=true"),
        (SHEET.replace("s4", "s5"), "no row for 's4'"),
        (SHEET + "c,EU,s1\n", "more than one 'donor' for 's1'"),
        ("donor,other\na,u\n", "no ID column"),
    ],
)
def test_a_join_that_fails_says_why(sheet, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write("t.csv", SAMPLES), metadata=write("m.csv", sheet))


def test_numbered_ids_are_not_joined_to_other_numbers(write, read):
    sheet = write("m.csv", "rank,participant,visit,score\n1,2,1,u\n2,2,2,v\n3,1,2,w\n4,1,1,x\n")
    path = write("t.csv", "id,s,x\n1,1,5\n1,2,6\n2,1,8\n2,2,3\n")
    assert list(
        read(path, ["score"], item="id", session="s", metadata=sheet).covariates["score"]
    ) == list("xwuv")


@pytest.mark.parametrize(
    "content",
    [
        "gene,s1,s2,s3,s4\nA,1,2,4,7\nB,5,3,8,9\n",
        "entrez,symbol,s1,s2,s3,s4\n12,A,1,2,4,7\n34,B,5,3,8,9\n",
        "s1,s2,s3,s4,gene\n1,2,4,7,A\n5,3,8,9,B\n",
        "s1,s2,s3,s4\n1,2,4,7\n5,3,8,9\n",
        "s1,s2,s3,s4\nA,1,2,4,7\nB,5,3,8,9\n",
        "sample,g1,g2\ns1,1,5\ns2,2,3\ns3,4,8\ns4,7,9\n",
        "1,5\n2,3\n4,8\n7,9\n",
    ],
)
def test_samples_along_either_axis(content, write, read):
    sheet = write("m.csv", "sample,donor\ns1,a\ns2,a\ns3,b\ns4,b\n")
    found = read(write("t.csv", content), metadata=sheet)
    assert (list(found.items), found.values.T.tolist()) == (
        list("aabb"),
        [[1, 2, 4, 7], [5, 3, 8, 9]],
    )


DISTANCES = [[0, 1, 5, 6], [1, 0, 4, 7], [5, 4, 0, 2], [6, 7, 2, 0]]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (list("aabb"), {}),
        (["1", "1", "2", "2"], {}),
        (["a_1", "a_2", "b_1", "b_2"], {"pattern": "{item}_{session}"}),
        (["sub-a_ses-1", "sub-a_ses-2", "sub-b_ses-1", "sub-b_ses-2"], {}),
    ],
)
@pytest.mark.parametrize("form", [{}, {"index": False}, {"index_label": "id"}])
def test_distances_with_labels(names, options, form, write, read):
    if names[0] == "1" and "index" in form:
        names = list("aabb")  # A header of bare numbers would be a fifth row.
    frame = pd.DataFrame(DISTANCES, names, names)
    if len(set(names)) == 4 and "index" not in form:
        frame = frame.iloc[:, ::-1]
    found = read(write("d.csv", frame.to_csv(**form)), precomputed=True, **options)
    assert found.values.tolist() == DISTANCES
    assert pd.factorize(found.items)[0].tolist() == [0, 0, 1, 1]


def test_distances_are_not_read_as_features(write, read):
    path = write(
        "d.csv", pd.DataFrame(DISTANCES, list("aabb"), list("wxyz")).to_csv(index_label="id")
    )
    with pytest.raises(InputError, match="distance=precomputed"):
        read(path)
    assert read(path, precomputed=True).values.tolist() == DISTANCES


def test_features_are_not_read_as_distances(write, read):
    with pytest.raises(InputError, match="8 rows and 4 columns, so it is not a square"):
        read(write("t.csv", LONG), precomputed=True)


def test_an_option_that_cannot_apply_is_refused(write, read):
    with pytest.raises(InputError, match="windows= is for a file per measurement"):
        read(write("t.csv", CASE), windows=2)


def test_facets_tell_repeats_apart(write):
    frame = pd.DataFrame({"id": list("aaaabbbb"), "visit": list("uuvv" * 2), "run": [1, 2] * 4})
    frame["x"], frame["y"] = np.random.default_rng(0).random((2, 8))
    long = frame.melt(["id", "visit", "run"], var_name="feature")
    found = [as_measurements(frame[["x", "y"]].to_numpy(), frame.id, facets=frame[["run"]])]
    for own in (frame, long):
        found.append(read_measurements(table(write, **own), facets=["session", "run"]))
        assert list(found[-1].covariates["session"]) == list(frame.visit)
    for data in found:
        assert list(data.covariates["run"]) == ["1", "2"] * 4
        np.testing.assert_array_equal(data.values, frame[["x", "y"]])
    wide = read_measurements(write("t.csv", CASE), facets=["session"])
    assert list(wide.covariates["session"][:2]) == ["t1", "t2"]
