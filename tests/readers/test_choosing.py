"""where=, by=, layouts given outright, trials and numbered visits."""

import numpy as np
import pandas as pd
import pytest

import retest
from retest import InputError
from retest.io import ReadOptions, groups_of
from retest.io.records import read_record

RNG = np.random.default_rng(0)
INDEX = pd.MultiIndex.from_product(
    [list("abcde"), ["v1", "v2"], ["Zone A", "Zone B"]], names=["subject", "visit", "structure"]
)
PARTS = pd.DataFrame(RNG.normal(20, 4, (20, 2)).round(3), INDEX, ["x", "y"]).reset_index()
WHOLE = PARTS.groupby(["subject", "visit"], as_index=False)[["x", "y"]].sum().round(3)
ORGANS = pd.concat([PARTS, WHOLE.assign(structure="Whole")]).sort_values(["subject", "visit"])
ORGANS["motion"] = np.arange(30) / 10


def run(cli, *words):
    done = cli(*words)
    assert done.status == 0, done.stderr
    return read_record(done.folder)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ((), "structure == 'Whole'"),
        (("subject:a|C|e",), "structure == 'Whole' and subject in ('a', 'c', 'e')"),
        (
            ("subject:!=b", "motion:>=0.5"),
            "structure == 'Whole' and subject != 'b' and motion >= .5",
        ),
        (("motion<2",), "structure == 'Whole' and motion < 2"),
    ],
)
def test_where_keeps_the_rows_that_pandas_does(where, query, write, read):
    options = {"where": ("Structure:whole", *where), "exclude": ("motion",)}
    found = read(write("t.csv", ORGANS.to_csv(index=False)), **options)
    np.testing.assert_array_equal(found.values, ORGANS.query(query)[["x", "y"]])
    assert retest.score(ORGANS, "subject", **options).value == retest.score(found).value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ("structure:Hole",)}, "finds no 'Hole'.*'Whole'"),
        ({"where": ("structur:Whole",)}, "no column or label 'structur'.*Did you mean"),
        ({"where": ("structure",)}, "is no condition"),
        ({"where": ("motion:>9",)}, "no row meets"),
        ({"where": ("visit:>1",)}, "'v1' is not a number"),
        ({"by": "organ"}, "no column or label 'organ'"),
        ({"join": "id"}, "join= needs metadata="),
        ({"contrast": "a:1-2"}, "contrast= needs aggregate="),
        ({"header": 0}, "header=false"),
        ({"tr": 2}, "tr= is for a file per measurement"),
        ({"value": "x", "exclude": ("x",)}, "both name"),
        ({"missing_codes": ("gap",)}, "takes numbers"),
        ({"session_columns": ("x", "y"), "value": "x"}, "value= cannot be used"),
    ],
)
def test_an_option_is_used_or_refused(options, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write("t.csv", ORGANS.to_csv(index=False)), **options)


def test_where_chooses_by_metadata_in_folders_arrays_and_distances(tmp_path, write, read):
    values, items = RNG.random((6, 3)), list("aabbcc")
    sheet = write("m.csv", "subject,age\na,30\nb,70\nc,40\n")
    for row, item in enumerate(items):
        write(f"scans/sub-{item}_ses-{row % 2}.csv", "\n".join(map(repr, values[row].tolist())))
    np.savez(tmp_path / "t.npz", X=values, subject=items)
    frame = pd.DataFrame(values, pd.Index(items, name="subject"), list("xyz"))
    long = (
        frame.assign(visit=["u", "v"] * 3)
        .reset_index()
        .melt(["subject", "visit"], var_name="feature")
    )
    tables = write("t.csv", frame.to_csv()), write("long.csv", long.to_csv(index=False))
    options, kept = {"metadata": sheet, "where": ("age:<50",)}, [0, 1, 4, 5]
    for path in (tmp_path / "scans", tmp_path / "t.npz", *tables):
        np.testing.assert_array_equal(read(path, **options).values, values[kept])
    assert list(read(tmp_path / "scans", where=("sub:!=a",)).items) == items[2:]
    apart = np.abs(values[:, :1] - values[:, 0])
    path = write("d.csv", pd.DataFrame(apart, frame.index, items).to_csv())
    found = read(path, precomputed=True, **options)
    np.testing.assert_array_equal(found.values, apart[np.ix_(kept, kept)])


def test_by_gives_a_result_for_each_group(cli, write):
    path = write("t.csv", ORGANS.drop(columns="motion").to_csv(index=False))
    results = run(cli, "score", path, "by=structure", "n_resamples=0").tables["results"]
    expected = {
        name: retest.score(rows[["x", "y"]], rows.subject, sessions=rows.visit, n_resamples=0).value
        for name, rows in ORGANS.groupby("structure")
    }
    assert dict(zip(results.iloc[:, 0], results["value"], strict=True)) == pytest.approx(expected)
    again = run(cli, "experiment", "out-0").tables["results"]
    assert list(again["value"]) == list(results["value"])


BODY = "a,1.5,7\na,2,9\nb,5,3\nb,6.5,4\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (BODY, {"columns": ("id", "x", "y")}),
        ("who,p,q\n" + BODY, {"columns": ("id", "x", "y")}),
        ("id,x,y,z\n" + BODY.replace("\n", ",0\n"), {"columns": ("id", "y", "x")}),
        ("a,9,9\nb,9,9\nid,x,y\n" + BODY, {"skip": 2}),
        ("a,9,9\n\nid,x,y\nc,0,0\n" + BODY, {"header": 3, "skip": (4,)}),
        ("id,450,451\n" + BODY, {"header": True}),
        ("id,450,451\n" + BODY, {"header": 1, "columns": ("id", "x", "y")}),
        ("made by: us\n" * 80 + BODY, {"skip": 80, "header": False, "columns": ("id", "x", "y")}),
    ],
)
def test_a_layout_can_be_given_outright(content, options, write, read):
    found = read(write("t.csv", content), **options)
    assert found.values.tolist() == [[1.5, 7], [2, 9], [5, 3], [6.5, 4]]


def test_skip_tells_a_number_from_a_list(cli, write):
    path = write("t.csv", "id,x,y\nc,0,1\n" + BODY)
    assert run(cli, "score", path, "skip=[2]", "header=1").figures["n_measurements"] == 4


TRIALS = pd.DataFrame(
    [(s, v, t, ["go", "no-go"][t % 2]) for s in "abc" for v in (1, 2) for t in range(20)],
    columns=["subject", "session", "trial", "kind"],
).assign(correct=RNG.random(120) < 0.8, rt=RNG.lognormal(size=120).round(3))


@pytest.mark.parametrize("layout", ["table", "named files", "labelled files"])
def test_trials_become_what_pandas_makes_of_them(layout, tmp_path, write, read):
    path, labels = write("t.csv", TRIALS.to_csv(index=False)), {}
    if layout != "table":
        path, labels = tmp_path / "trials", {"item": "subject"} if "labelled" in layout else {}
        for (subject, session), rows in TRIALS.groupby(["subject", "session"]):
            name = f"{subject}{session}" if labels else f"sub-{subject}_ses-{session}"
            write(f"trials/{name}.csv", rows.iloc[:, 0 if labels else 2 :].to_csv(index=False))
    good = TRIALS.query("correct and rt > 0.3").groupby(["subject", "session", "kind"]).rt
    options = {"where": ("correct:true", "rt:>0.3"), "value": "rt", **labels}
    found = read(path, aggregate="median", contrast="kind:no-go-go", **options)
    np.testing.assert_allclose(found.values[:, 0], good.median().unstack().diff(axis=1)["no-go"])
    found = read(path, aggregate="sd", feature="kind", **options)
    np.testing.assert_allclose(found.values, good.std().unstack()[found.feature_names])
    found = read(path, aggregate="mean", value="correct", **labels)
    np.testing.assert_allclose(
        found.values[:, 0], TRIALS.groupby(["subject", "session"]).correct.mean()
    )


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["where=[correct:1,rt:>0.1,condition:0]"], [0.663022, 0.675090, 0.727174]),
        (["where=[correct:1,rt:>0.1]", "contrast=condition:2-0"], [0.431499, 0.470834, 0.546454]),
    ],
)
def test_the_stroop_trials(words, expected, data, cli):
    words = [
        *words,
        "columns=[block,trial,unused,condition,correct,rt]",
        "value=rt",
        "aggregate=mean",
    ]
    words += ["pattern=Study1_P{item}Stroop{session}", "statistic=icc", "n_resamples=0"]
    record = run(cli, "score", data / "hedge_stroop/trials", *words)
    assert list(record.tables["features"]["value"][:3]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("visits", "way"),
    [
        (["2021-01-05", "2020-11-30 09:00", "2020-02-01", "2020-03-01"], "true"),
        (["5.1.2021", "30.11.2020", "1.2.2020", "1.3.2020"], "true"),
        (["5 Jan 2021", "30-Nov-20", "February 1, 2020", "20200301"], "true"),
        (["03/02/20", "02/03/20", "01/01/20", "02/02/20"], "month_first"),
        (["week_12_arm_1", "week_2_arm_1", "week_0_arm_2", "week_3_arm_2"], "true"),
        (["end", "start", "start", "middle"], "start,middle,end"),
    ],
)
def test_visits_are_numbered_in_order(visits, way, write, read):
    frame = pd.DataFrame({"id": list("aabb"), "seen": visits, "x": [1.5, 2, 7, 4]})
    path = write("t.csv", frame.to_csv(index=False))
    found = read(path, session="seen", number_sessions=tuple(way.split(",")))
    assert list(found.sessions) == list("2112")
    assert list(read(path, session="seen", number_sessions=("rows",)).sessions) == list("1212")
    if way != "true":
        with pytest.raises(InputError, match="number_sessions="):
            read(path, session="seen", number_sessions=("true",))


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [(["0.50", "5"], "0.5"), (["0,5", "1,5"], "0.5"), (["TRUE", "FALSE"], "1"), (["02", "3"], "2")],
)
def test_where_knows_a_number_however_it_is_written(cells, wanted, write, read):
    path = write("t.csv", PARTS.assign(structure=cells * 10).to_csv(index=False, sep="\t"))
    found = read(path, where=(f"structure:{wanted}",))
    np.testing.assert_array_equal(found.values, PARTS[["x", "y"]][::2])


def test_groups_that_differ_by_case_are_not_pooled_unasked(write, read):
    path = write("t.csv", WHOLE.assign(genotype=["AA"] * 4 + ["Aa"] * 6).to_csv(index=False))
    for options in ({"where": ("genotype:Aa",)}, {"by": "genotype", "by_group": "Aa"}):
        with pytest.raises(InputError, match="'AA', 'Aa' differ only"):
            read(path, **options)
        sizes = [len(read(path, loose_ids=loose, **options).items) for loose in (False, True)]
        assert sizes == [6, 10]
    assert groups_of(path, ReadOptions(by="genotype", loose_ids=False)) == ["AA", "Aa"]


def test_a_session_that_chooses_rows_is_still_a_session(write, read):
    path = write("t.csv", "id,judge1,judge2,judge3\na,1,2,4\nb,5,7,6\nc,0,3,3\n")
    assert read(path, where=("judge1:>0",)).values.ravel().tolist() == [1, 2, 4, 5, 7, 6]


def test_a_measurement_with_no_trial_left_counts_0_or_is_named(write, read):
    path = write("t.csv", TRIALS.assign(site=np.repeat(list("xxy"), 40)).to_csv(index=False))
    slowest = TRIALS[:80].groupby(["subject", "session"]).rt.max()
    options = {"where": ("site:x", f"rt:>{slowest.min()}"), "value": "rt"}
    slow = TRIALS.rt.where(TRIALS.rt > slowest.min())[:80].groupby([TRIALS.subject, TRIALS.session])
    for how in ("count", "sum", "mean"):
        found = read(path, aggregate=how, **options)
        np.testing.assert_allclose(found.values[:, 0], slow.agg(how).dropna())
        assert any("no trial of '{} {}',".format(*slowest.idxmin()) in n for n in found.notes)


def test_a_group_counts_no_zeros_for_the_items_of_another(write, read):
    path = write("t.csv", TRIALS.assign(site=np.repeat(list("xxy"), 40)).to_csv(index=False))
    group = {"by": "site+kind", "by_group": "y_go"}
    found = read(path, session="session", value="rt", aggregate="count", **group)
    assert (list(found.items), found.values.ravel().tolist()) == (["c", "c"], [10, 10])


def test_bids_events_are_trials(tmp_path, write, read):
    for (subject, session), rows in TRIALS.groupby(["subject", "session"]):
        stem = f"sub-{subject}/sub-{subject}_ses-{session}_task-go"
        write(f"{stem}_events.tsv", rows.iloc[:, 2:].to_csv(index=False, sep="\t"))
        write(f"{stem}_bold.nii", "not read")
    found = read(tmp_path, value="rt", aggregate="mean")
    np.testing.assert_allclose(found.values[:, 0], TRIALS.groupby(["subject", "session"]).rt.mean())
