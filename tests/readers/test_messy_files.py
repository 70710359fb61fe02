"""A file as people save it gives the values of the clean one, or a message with the cause."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retest import InputError
from retest.io import read_table
from retest.registry import component
from retest.utils import limits

HEADER = "subject,size,shift\n"
BODY = "Zoë,1234.5,-0.25\nZoë,2000,1.5\nNA,12.75,3\nNA,14,2.125\n007,5,0.5\n007,6.5,8\n"
CLEAN = HEADER + BODY
ITEMS = ["Zoë", "Zoë", "NA", "NA", "007", "007"]
VALUES = [[1234.5, -0.25], [2000, 1.5], [12.75, 3], [14, 2.125], [5, 0.5], [6.5, 8]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()

FORMS = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "bare CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234").replace("2000", "2.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("2000", '"2,000"'),
    "decimal commas and spaces": GERMAN.replace(";", "  "),
    "minus sign": CLEAN.replace("-", "−"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": "".join('"' + '" , "'.join(line.split(",")) + '" \n' for line in LINES),
    "upper-case header": HEADER.upper() + BODY,
    "separator line": "sep=|\n" + CLEAN.replace(",", "|"),
    "title": "Visit report, 2020\n\n" + CLEAN,
    "export details": "Exported,today,\nRows,6,\n,,\n" + CLEAN,
    "comments": "# made by, a, script\n" + HEADER + "# checked\n" + BODY,
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "group names": "Who,What,\n" + CLEAN,
    "units": HEADER + ",mm,s\n" + BODY,
    "blank rows and columns": "\n,,,\n" + "".join(f",{line},,\n\n" for line in LINES),
    "header repeated": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "totals": CLEAN + "Total,3272.75,14.875\nmean,545.46,2.479\n",
    "footer": CLEAN + "\nSource: our lab\n",
    "footer in a sheet": CLEAN + "Sizes are in mm,,\n",
    "row numbers": "," + HEADER + "".join(f"{n},{line}\n" for n, line in enumerate(LINES[1:])),
    "row numbers of two frames": ","
    + HEADER
    + "".join(f"{n // 2},{line}\n" for n, line in enumerate(LINES[1:])),
    "R row names": HEADER + "".join(f"{n + 5},{line}\n" for n, line in enumerate(LINES[1:])),
    "remarks": "".join(f"{line},{'ok' if n else 'remarks'}\n" for n, line in enumerate(LINES)),
    "empty column": HEADER.replace("\n", ",notes\n") + BODY.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_values(form, write, read):
    found = read(write("t.csv", FORMS[form]))
    assert (list(found.items), found.values.tolist()) == (ITEMS, VALUES)


def test_encoding_overrules_the_guess(write, read):
    path = write("t.csv", "id,長さ\n佐藤,1.5\n佐藤,2\n".encode("shift_jis"))
    sheet = write("m.csv", "id,site\n佐藤,東京\n".encode("shift_jis"))
    found = read(path, encoding="shift_jis", metadata=sheet, strata="site")
    assert (found.items[0], found.feature_names[0], found.strata[0]) == ("佐藤", "長さ", "東京")
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match=f"t.csv cannot be read with encoding={wrong}"):
            read(path, encoding=wrong)


def test_a_last_subject_called_total_is_kept(write, read):
    found = read(write("t.csv", CLEAN.replace("007", "Total")))
    assert (list(found.items[-2:]), found.values.tolist()) == (["Total", "Total"], VALUES)


@pytest.mark.parametrize("name", ["t.CSV.gz", "t.xlsx", "t.parquet", "t.parquet.gz"])
def test_each_format_gives_the_same_values(name, write, read):
    frame = pd.DataFrame(VALUES, pd.Index(ITEMS, name="subject"), ["size", "shift"])
    file = io.BytesIO()
    {"CSV": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[name.split(".")[1]](
        file
    )
    content = gzip.compress(file.getvalue()) if name.endswith("gz") else file.getvalue()
    found = read(write(name, content))
    assert (list(found.items), found.values.tolist()) == (ITEMS, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("12.75", "<LOD"), r"row 4, 'size': '<LOD' is not a number"),
        ("id,x,y\na,1 kg,1\na,2 kg,3\n", r"'1 kg' is not a number(?s:.*)exclude=\[x\]"),
        ("id,x\na,1 kg\na,2 kg\n", r"'1 kg' is not a number"),
        ('id,x\na,"1,234"\na,"2,345"\n', r"'1,234' could hold decimals or thousands"),
        ("id;x\na;1.234\na;567\n", r"decimal=point or decimal=comma"),
        ("id\tx\na\t1.234\na\t567\n", r"decimal=point or decimal=comma"),
        (CLEAN.replace("12.75", "12,75"), r"column 4 has numbers but no name, at 'row 4'"),
        (CLEAN.replace("12.75", "").replace(",", " "), r"row 4 has 2 cells"),
        (CLEAN.replace("NA,14", '"NA,14'), r"row 5: .*quotation mark"),
        (CLEAN.replace("NA,14", ",14"), r"'subject' is empty for 'row 5'"),
        (CLEAN.replace("12.75", "inf"), r"1 infinite value"),
        (CLEAN.replace("12.75", "-999"), r"1 missing value"),
        (CLEAN.replace("Zoë", "zoë", 1), r"'zoë', 'Zoë' differ only"),
        (HEADER.replace("\n", ",z\n") + BODY.replace("\n", ",\n"), r"6 missing(?s:.*)'z'"),
        ("", r"is empty"),
        ("\n \n", r"is empty"),
        (HEADER, r"no rows"),
        ("1,2.5\n1,3.5\n", r"no header"),
        (b"\x89PNG\0\0", r"not plain text"),
    ],
)
def test_doubt_stops_with_its_cause(content, message, write, read):
    with pytest.raises(InputError, match=r"t\.csv(?s:.*)" + message):
        read(write("t.csv", content))


@pytest.mark.parametrize(
    ("content", "decimal", "values"),
    [
        ("id;x\na;1.234\na;567\n", "comma", [1234, 567]),
        ("id;x\na;1.234\na;567\n", "point", [1.234, 567]),
        ("id;x\na;1,234\na;5,670\n", None, [1.234, 5.67]),
        ("id;x;y\na;1.234;0,5\na;567;1\n", None, [1234, 567]),
        ('id,x,y\na,"1,234",0.5\na,567,1\n', None, [1234, 567]),
        ("id,x\na,1.234\na,567\n", None, [1.234, 567]),
    ],
)
def test_decimals_or_thousands(content, decimal, values, write, read):
    assert read(write("t.csv", content), decimal=decimal).values[:, 0].tolist() == values


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8), st.sampled_from(",;\t "))
def test_numbers_match_float(tmp_path_factory, numbers, separator):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    cells = [repr(n).replace(".", "," if separator == ";" else ".") for n in [0.5, *numbers]]
    path.write_text(f"id{separator}x\n" + "".join(f"a{separator}{cell}\n" for cell in cells))
    assert read_table(path).to_frame(["X"])["x"].tolist() == [0.5, *numbers]


def test_a_subject_with_the_initials_sd_is_kept(write, read):
    assert read(write("t.csv", CLEAN.replace("007", "SD"))).items[-1] == "SD"


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_the_shortcut_for_regular_text_gives_the_same_cells(quoting, write):
    rng = np.random.default_rng(0)
    words = ["a", "'=b", "NA", "", "é,x", "#1", "007", "Mean"]
    frame = pd.DataFrame({"id": rng.choice(words, 33_000), "x": rng.random(33_000), "none": None})
    text = frame.to_csv(index=False, quoting=quoting)
    path = write("t.csv", text)
    assert component("reader", "text").read(path).columns()
    quick, slow = read_table(path), read_table(write("t.csv", text + "# the end\n"))
    assert quick.text(0).tolist() == slow.text(0).tolist() == frame.id.str.lstrip("'").tolist()
    assert np.take(*quick.coded(0)[::-1]).tolist() == slow.text(0).tolist()
    np.testing.assert_array_equal(quick.numbers, slow.numbers)
    np.testing.assert_array_equal(quick.numbers[:, 1], frame.x)
    np.testing.assert_array_equal(quick.rows, slow.rows)


def test_points_that_may_be_thousands_are_noticed_in_a_tall_table(write):
    table = read_table(write("t.tsv", "gene\tn\n" + "g\t1.234\nh\t567\n" * 3000))
    with pytest.raises(InputError, match="decimal=point or decimal=comma"):
        table.numeric([1])


def test_sheets(tmp_path, read):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    data = book.create_sheet("Data")
    for row in [[], [None, "subject", "x"], [None, 7, 1.5], [None, 7, "2,5"]]:
        data.append(row)
    data["B3"].number_format = data["B4"].number_format = "000"
    book.save(path := tmp_path / "t.xlsx")
    found = read(path)
    assert (list(found.items), found.values.tolist()) == (["007", "007"], [[1.5], [2.5]])
    book.copy_worksheet(data)["C3"] = 9
    book.save(path)
    with pytest.raises(InputError, match=r"'Data', 'Data Copy'.*part="):
        read(path)
    assert read(path, part="data copy").values[0, 0] == 9


@pytest.mark.parametrize(
    "suffix", ["xlsx", "parquet", "npz", "npy", "mat", "h5ad", "nii", "csv.gz"]
)
def test_a_damaged_file_is_named(suffix, write, read):
    with pytest.raises(InputError, match=f"t.{suffix} could not be read"):
        read(write(f"t.{suffix}", b"rubbish" * 40))


def test_limits_apply_to_the_unpacked_size(write, read, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_VALUES", 50_000)
    with pytest.raises(InputError, match="once unpacked"):
        read(write("t.csv.gz", gzip.compress((CLEAN * 200).encode())))
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((300, 300)))
    with pytest.raises(InputError, match="90,000 values, and the limit is 50,000"):
        read(tmp_path / "t.npz")
    with pytest.raises(InputError, match="the limit is 50,000"):
        read(write("t.csv", "," * 1000 + "\na" * 1000))


def test_read_table_keeps_text_and_row_numbers(write):
    path = write("t.csv", "Costs\n\nFile Name;Cost\n007;1,5\nNA;\n'=x;soon\n")
    table = read_table(path)
    assert table.text(table.find("file_name")).tolist() == ["007", "NA", "=x"]
    with pytest.raises(InputError, match="row 6, 'Cost': 'soon' is not a number"):
        table.to_frame(["cost"])
    costs = table.take(np.arange(2)).to_frame(["cost"])["Cost"]
    pd.testing.assert_series_equal(costs, pd.Series([1.5, np.nan], [4, 5], name="Cost"))
    with pytest.raises(InputError, match="Did you mean 'Cost'"):
        table.find("costs")


def test_percentages_are_refused_with_a_cure(write, read):
    with pytest.raises(InputError, match="save every percentage as a plain number"):
        read(write("t.csv", "subject,share\na,60.5\na,62.5%\nb,20\nb,22\nc,40\nc,44\n"))
