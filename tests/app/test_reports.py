"""Every kind of report, in a real browser, on data whose names try not to be text."""

import csv
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from retest.app.cli import main
from retest.io import read_matrix

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^{$"]
# A folder's name cannot hold a slash.
FOLDERS = ["<img src=x onerror=alert(1)>", "=1+1", "$x^{$"]
WRITER = (
    "import pathlib, sys; out = pathlib.Path(sys.argv[1]); "
    "(out / 'one.txt').write_text('same'); (out / 'two.txt').write_text(sys.argv[2])"
)
COLUMNS = ["item=id", "session=visit", "exclude=age"]
COMMANDS = {
    "demo": ["demo"],
    "score": ["score", "study.csv", *COLUMNS],
    "rank": ["rank", "study.csv", *(f"{n}.csv" for n in FOLDERS), *COLUMNS],
    "search": ["search", "study.csv", *COLUMNS, "transform=raw,rank,unit,center", "budget=0.6"],
    "power": ["power", "study.csv", *COLUMNS],
    "variance": ["variance", "study.csv", *COLUMNS],
    "simulate": ["simulate", "repetitions=5"],
    "effect": [
        "effect",
        *("study.csv", "item=id", "session=visit", "phenotype=age"),
        "transform=raw,zscore,rank_features,unit,center",
    ],
    "evaluate": ["evaluate", "full.csv", "ratio=0.4,0.7", "repetitions=2"],
    "diff": ["diff", "a", "b"],
    "plan": ["plan", "part.csv", "ratio=0.8"],
    "execute": ["execute", "plan.csv", "--", sys.executable, "-c", WRITER, "{out}", "{condition}"],
    "predict": ["predict", "part.csv"],
    "sweep": ["score", *(f"{n}.csv" for n in FOLDERS), *COLUMNS],
    "experiment": ["experiment", "theory", "repetitions=10"],
}
SHOWN = {"score": NAMES, "predict": NAMES, "plan": NAMES, "execute": NAMES}
SHOWN |= {"diff": FOLDERS} | {kind: [f"{n}.csv" for n in FOLDERS] for kind in ("rank", "sweep")}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("reports"), np.random.default_rng(0)
    subjects = [*NAMES, *(f"s{number}" for number in range(13))]
    truth = np.repeat(rng.normal(size=(16, 6)), 2, axis=0)
    labels = {"id": np.repeat(subjects, 2), "visit": [1, 2] * 16, "age": np.repeat(range(16), 2)}
    for noise, name in zip((0.5, 0.8, 1, 3), ("study", *FOLDERS), strict=True):
        values = pd.DataFrame(truth + noise * rng.normal(size=truth.shape)).add_prefix("f")
        pd.DataFrame(labels).join(values).to_csv(folder / f"{name}.csv", index=False)
    cells = np.fromfunction(lambda f, s: (s % 4 >> f % 2) & 1, (12, 16), dtype=int)
    matrix = pd.DataFrame(cells, [*NAMES, *"abcdefghi"], subjects).rename_axis("file")
    matrix.to_csv(folder / "full.csv")
    matrix.where((np.arange(12) < 4)[:, None] | (np.arange(16) >= 12)).to_csv(folder / "part.csv")
    pd.DataFrame({"subject": NAMES, "n_files": 2}).to_csv(folder / "plan.csv", index=False)
    for side in "ab":
        for subject in FOLDERS:
            (folder / side / subject).mkdir(parents=True)
            (folder / side / subject / "$y_{$.txt").write_text(side)
    return folder


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def produce(kind, inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    task, *rest = COMMANDS[kind]
    if not (inputs / kind).exists():
        assert main([task, f"out=./{kind}", "tracking=off", *rest]) == (kind == "diff")
    return inputs / kind


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_report_opens_offline_and_shows_names_as_text(kind, inputs, browser, monkeypatch):
    folder = produce(kind, inputs, monkeypatch)
    page, trouble = browser.new_page(viewport={"width": 375, "height": 700}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or trouble.append(r.url))
    page.goto((folder / "report.html").as_uri())

    assert trouble == []
    images = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
    assert images
    assert all(images)
    assert len(list(folder.glob("figures/*.svg"))) == len(list(folder.glob("figures/*.png")))
    assert len(list(folder.glob("figures/*.svg"))) == len(images)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("script").count() == 1
    assert page.locator("h2").last.inner_text() == "Methods"
    cells = page.locator("td, th").all_text_contents()
    assert all(name in cells for name in SHOWN.get(kind, []))
    for table in folder.glob("*.csv"):
        with table.open(newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


def test_a_sweeps_table_sorts_by_number(inputs, browser, monkeypatch):
    page = browser.new_page()
    page.goto((produce("sweep", inputs, monkeypatch) / "report.html").as_uri())
    for descending in (False, True):
        page.get_by_role("button", name="value").first.click()
        values = [float(text) for text in page.locator("td:nth-child(2)").all_text_contents()]
        assert values == sorted(set(values), reverse=descending)


def test_names_survive_a_round_trip_through_matrix_csv(inputs, monkeypatch):
    matrix = read_matrix(produce("predict", inputs, monkeypatch) / "matrix.csv")
    assert list(matrix.subjects[:3]) == list(matrix.files[:3]) == NAMES


@pytest.mark.parametrize("kind", ["score", "predict", "sweep"])
def test_a_report_is_rebuilt_without_the_data(kind, inputs, monkeypatch, tmp_path):
    folder = produce(kind, inputs, monkeypatch)
    shutil.copytree(folder, tmp_path / "moved", ignore=shutil.ignore_patterns("figures", "*.html"))
    monkeypatch.chdir(tmp_path)
    assert main(["report", "moved"]) == 0
    assert (tmp_path / "moved/report.html").read_text() == (folder / "report.html").read_text()
