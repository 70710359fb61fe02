"""A row is a total because it adds up. One in doubt stops the run."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from retest import InputError
from retest.io import read_matrix, read_noted_plan
from retest.io.from_python import as_measurements
from retest.io.tables.totals import summary_rows

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(50, 9, (16, 3)).round(2), columns=list("abc"))
FRAME.insert(0, "visit", ["v1", "v2"] * 8)
FRAME.insert(0, "subject", [f"S{n // 2}" for n in range(16)])
VALUES = FRAME[list("abc")]


def summary(rows, how, subject, visit=""):
    found = rows[list("abc")].agg(how).round(2).to_dict()
    return pd.DataFrame([{"subject": subject, "visit": visit, **found}])


def each(by, how, labels, first=False):
    parts = [[rows, summary(rows, how, *labels(name))] for name, rows in FRAME.groupby(by)]
    return [part for pair in parts for part in (pair[::-1] if first else pair)]


FOREIGN = {"count": "Anzahl", "mean": "Mittelwert", "std": "Streuung", "max": "Höchstwert"}
FORMS = {
    "at the end": [FRAME, summary(FRAME, "sum", "Total")],
    "at the top": [summary(FRAME, "mean", "Moyenne"), FRAME],
    "in the middle": [FRAME[:6], summary(FRAME, "sum", "合計"), FRAME[6:]],
    "without a name": [FRAME, summary(FRAME, "sum", "")],
    "several": [FRAME, *(summary(FRAME, how, how) for how in ("min", "median", "sem", "count"))],
    "in German": [FRAME, *(summary(FRAME, how, name) for how, name in FOREIGN.items())],
    "subtotals": [*each("subject", "sum", lambda s: [f"{s} Summe"]), summary(FRAME, "sum", "Alle")],
    "subtotals above": each("subject", "sum", lambda s: [f"Σ {s}"], first=True),
    "a visit that is the mean": each("subject", "mean", lambda s: [s, "both"]),
    "a mean of each visit": [FRAME, *each("visit", "mean", lambda v: ["Mean", v])[1::2]],
}


@pytest.mark.parametrize("form", FORMS)
def test_rows_that_add_up_are_left_out(form, write, read):
    found = read(write("t.csv", pd.concat(FORMS[form]).to_csv(index=False)))
    np.testing.assert_array_equal(found.values, VALUES)
    assert any("other summar" in note for note in found.notes)


def test_totals_of_long_and_transposed_tables(write, read):
    both = pd.concat(FORMS["a visit that is the mean"])
    long = both.melt(["subject", "visit"], var_name="feature").to_csv(index=False)
    np.testing.assert_array_equal(read(write("t.csv", long)).values, VALUES)
    genes = VALUES.set_axis(FRAME.subject + "_" + FRAME.visit).T
    genes.loc["library size"] = genes.sum().round(2)
    found = read(write("t.csv", genes.to_csv()), pattern="{item}_{session}")
    np.testing.assert_array_equal(found.values, VALUES)


def test_a_long_tables_feature_that_adds_up_the_others(write, read):
    summed = FRAME.assign(Gesamt=VALUES.sum(axis=1).round(2))
    path = write("t.csv", summed.melt(["subject", "visit"], var_name="feature").to_csv(index=False))
    np.testing.assert_array_equal(read(path).values, VALUES)
    assert read(path, totals="keep").space.size == 4


def test_a_summary_under_trials_is_no_trial(tmp_path, write, read):
    for n, (subject, visit) in enumerate(FRAME[["subject", "visit"]][:4].to_numpy()):
        rows = "".join(f"{trial},{rt}\n" for trial, rt in enumerate(VALUES.a + n))
        mean = f"Mittel,{VALUES.a.mean() + n:.6f}\n"
        write(f"sub-{subject}_ses-{visit}.csv", f"trial,rt\n{rows}{mean}")
    found = read(tmp_path, value="rt", aggregate="count", totals="drop")
    assert found.values.ravel().tolist() == [16] * 4


def test_a_repeat_that_was_filled_in_with_a_mean_is_kept_and_named(write, read):
    third = FRAME[::2].assign(
        visit="v3", **dict(zip("abc", RNG.normal(50, 9, (3, 8)), strict=True))
    )
    third.iloc[0, 2:] = VALUES[:2].mean()
    found = read(
        write("t.csv", pd.concat([FRAME, third]).sort_values("subject").to_csv(index=False))
    )
    assert len(found.items) == 24
    assert any(note.startswith("Kept 'S0 (row 4)'") for note in found.notes)


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat(FORMS["at the end"], ignore_index=True),
        FRAME.reindex(range(18)),
        FRAME.astype({"a": pd.SparseDtype(float, 0)}),
        FRAME.assign(tags=[["x", "y"]] * 16),
    ],
)
def test_a_dataframe_is_read_as_its_file_is(frame, tmp_path, read):
    frame.assign(a=np.asarray(frame.a)).to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False)
    for found in (as_measurements(frame, "subject"), *map(read, tmp_path.iterdir())):
        np.testing.assert_array_equal(found.values, VALUES)


def test_measurements_are_not_taken_for_totals():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        n_items, repeats, width = rng.choice([3, 6, 30]), rng.integers(2, 5), rng.choice([1, 2, 12])
        X = np.repeat(rng.normal(size=(n_items, width)), repeats, 0)
        X += rng.choice([0.05, 1]) * rng.normal(size=X.shape)
        in_other_units = (50 + 10 * X[:, :1]) * rng.uniform(0.5, 3, width)
        X = [(X + 3).round(), X.round(2), rng.poisson(np.exp(2 * X)), in_other_units.round(1)][
            seed % 4
        ]
        items = np.arange(len(X)) // repeats
        assert not np.any(summary_rows(X.astype(float), items.astype(str), [items])), seed


SHEET = pd.DataFrame(RNG.normal(50, 9, (9, 2)).round(2), columns=["test", "retest"])
SHEET = SHEET.rename("S{}".format).rename_axis("id")
MEAN, SD = SHEET.mean(), SHEET.std()


@pytest.mark.parametrize(
    "rows",
    [
        {"Mean": MEAN, "SD": SD, "CV": 100 * SD / MEAN},
        {"Mean": MEAN, "-2 SD": MEAN - 2 * SD, "+2 SD": MEAN + 2 * SD},
        {"Q1": SHEET.quantile(0.25), "Median": SHEET.median(), "Q3": SHEET.quantile(0.75)},
        dict(SHEET.describe().T),
        {"Écart 1": SD},
        {"ICC": pd.Series({"test": 0.91, "retest": np.nan})},
    ],
    ids=" ".join,
)
def test_no_row_of_a_block_of_summaries_is_a_subject(rows, write, read):
    path = write("t.csv", SHEET.to_csv() + pd.DataFrame(rows).T.round(3).to_csv(header=False))
    for options in ({}, {"totals": "drop"}):
        with suppress(*([] if options else [InputError])):
            np.testing.assert_array_equal(read(path, **options).values.reshape(-1, 2), SHEET)


def test_a_doubtful_total_asks_and_both_answers_work(write, read):
    path = write("t.csv", FRAME.to_csv(index=False) + "Grand Total,v1,900,900,901\n")
    with pytest.raises(InputError, match=r"'Grand Total \(row 18\)' may be a total"):
        read(path)
    assert [len(read(path, totals=how).items) for how in ("drop", "keep")] == [16, 17]


def test_the_sheets_among_the_cases(cases, read):
    sheets = cases / "sheets"
    clean, summed = (read(sheets / f"{name}.csv") for name in ("ratings", "ratings_with_summary"))
    np.testing.assert_array_equal(summed.values, clean.values)
    assert len(set(read(sheets / "subtotals.csv", totals="drop").items)) == 5
    for name, size in {"quality_average": 12, "ids_with_hash": 8}.items():
        assert len(read(sheets / f"{name}.csv", session="session").items) == size
    for name, message in {
        "subtotals": "'Grand Total .row 17.' may be",
        "ratings_one_id_twice": "'S10': 'row 11', 'row 12'",
        "ids_as_floats": "'1', '1.0'.*loose_ids=true",
        "axes_not_sessions": "pattern=",
    }.items():
        with pytest.raises(InputError, match=message):
            read(sheets / f"{name}.csv")
    assert len(set(read(sheets / "ids_as_floats.csv", loose_ids=True).items)) == 6
    assert read(sheets / "axes_not_sessions.csv", pattern="{item}_{session}").space.size == 3
    targets, _ = read_noted_plan(sheets / "plan_with_initials.csv")
    assert [target.subject for target in targets] == ["AB", "JK", "MT", "SD"]
    matrix = read_matrix(sheets / "matrix_with_totals.csv")
    assert (matrix.files, matrix.subjects) == (("brain", "mask", "last"), ("s1", "s2", "s3"))
    assert "'Total', 'Total'" in matrix.notes[-1]


def test_totals_of_plans_and_matrices(write):
    targets, notes = read_noted_plan(write("p.csv", "Plan\n\nsubject,n_files\na,2\nb,3\nTotal,5\n"))
    assert ([target.subject for target in targets], len(notes)) == (["a", "b"], 2)
    with pytest.raises(InputError, match="'Total' may be a total"):
        read_noted_plan(write("p.csv", "subject,n_files\na,2\nb,3\nTotal,9\n"))
    matrix = read_matrix(write("m.csv", "file,Summe,x,y\na,2,1,1\nb,1,0,1\nc,1,0,1\n"))
    assert matrix.subjects == ("x", "y")
    with pytest.raises(InputError, match="'Total' may be a total"):
        read_matrix(write("m.csv", "file,x,y\na,1,1\nb,0,1\nTotal,7,9\n"))


WORDS = ["Mean", "Total", "SD", "t", "#1", "#2", "N", "Sum", "Average", "Max", "Median", "x", "S1"]
WORDS += ["Grand Total", "S1 Total", "min", "#", "None", "# 3", "all", "Count", "(a)", "test"]
NUMBERS = [
    lambda rng, shape: rng.integers(1, 6, shape),
    lambda rng, shape: rng.integers(0, 100, shape),
    lambda rng, shape: rng.normal(10, 3, shape).round(1),
    lambda rng, shape: rng.lognormal(0, 2, shape).round(4),
]


def random_table(rng):
    """Its text, the options to read it with, and its values by item, session and feature."""
    items, features = (rng.choice(WORDS, rng.integers(2, n), replace=False) for n in (9, 6))
    rows = [
        (item, f"v{n}")
        for item in items
        for n in range(2 if item == items[0] else rng.integers(1, 4))
    ]
    layout = rng.choice(["wide", "long", "transposed", "sessions", "words"])
    values = NUMBERS[rng.integers(len(NUMBERS))](rng, (len(rows), len(features)))
    index = pd.MultiIndex.from_tuples(rows, names=["subject", "visit"])
    frame, options = pd.DataFrame(values, index, features), {"item": "subject", "session": "visit"}
    if layout == "words":
        frame = pd.DataFrame({features[0]: rng.choice(WORDS, len(rows))}, index)
        options["strings"] = True
    elif layout == "sessions":
        frame = frame.iloc[:, :1].set_axis(["value"], axis=1)
    saved = frame
    if layout == "long":
        saved = frame.rename_axis(columns="feature").stack().rename("value")
    elif layout == "transposed":
        saved = frame.set_axis(list(map("_".join, rows))).T.rename_axis("gene")
        options = {"pattern": "{item}_{session}"}
    elif layout == "sessions":
        saved, options = frame["value"].unstack(), {}
    return saved.to_csv(sep=rng.choice(list(",\t;|"))), options, frame.stack().to_dict()


def test_random_tables_of_awkward_words_are_read_whole_or_refused(write, read):
    trials, n_read = 300, 0
    for seed in range(trials):
        text, options, cells = random_table(np.random.default_rng(seed))
        with suppress(InputError):
            data = read(write("t.csv", text), **options)
            rows = zip(
                data.items, data.sessions, data.values.reshape(len(data.items), -1), strict=True
            )
            found = {
                (item, session, name): value
                for item, session, row in rows
                for name, value in zip(data.feature_names, row, strict=True)
            }
            assert found == cells, text
            n_read += 1
    assert n_read > trials / 3
