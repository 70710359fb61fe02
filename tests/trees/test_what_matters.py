"""Kinds, sizes, control runs, rules and snapshots."""

import json
import os
import shutil
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from retest import InputError
from retest.reproducibility.diff import (
    Comparison,
    Gate,
    compare_subject,
    diff_trees,
    save_snapshot,
    snapshot_tree,
)

SUBJECTS = [f"sub-{n}" for n in range(6)]
TRUTH = np.random.default_rng(0).normal(100, 10, (len(SUBJECTS), 8, 8, 8))


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, seed, is_new=False, subjects=SUBJECTS):
    """A pipeline whose steps are a minute apart."""
    rng = np.random.default_rng(seed)
    for subject, truth in zip(subjects, TRUTH, strict=False):
        (folder := Path(name, subject)).mkdir(parents=True)
        moved = truth.copy()
        moved[:4] += 2 * is_new
        (folder / "run.log").write_text(f"seed {'abcdef'[seed]}\n")
        np.save(folder / "same.npy", truth)
        np.save(folder / "rounded.npy", np.nextafter(truth, np.inf) if is_new else truth)
        np.save(folder / "noisy.npy", truth + rng.normal(0, 3, truth.shape))
        np.save(folder / "slight.npy", truth + 0.01 * is_new)
        nib.save(nib.Nifti1Image(moved, np.eye(4)), folder / "moved.nii.gz")
        steps = "run.log same.npy rounded.npy noisy.npy slight.npy moved.nii.gz"
        for minute, file in enumerate(steps.split()):
            os.utime(folder / file, (1e9 + 60 * minute,) * 2)


@pytest.fixture
def _runs():
    run("a", 0)
    run("b", 1, is_new=True)
    run("a2", 2)


def kinds(found):
    return [(change.file, change.kind) for change in found.changes]


@pytest.mark.usefixtures("_runs")
def test_files_come_largest_first_beside_the_gap_between_subjects():
    found = diff_trees("a", "b", workers=1)
    files = found.files()
    assert list(files)[:4] == ["file", "kind", "n_differing", "size"]
    assert kinds(found) == [
        ("noisy.npy", "changed"),
        ("moved.nii.gz", "changed"),
        ("slight.npy", "changed"),
        ("run.log", "changed"),
        ("rounded.npy", "rounding"),
        ("same.npy", "same"),
    ]
    between = np.sqrt(np.mean([(x - y) ** 2 for x, y in combinations(TRUTH, 2)]))
    assert files["size"][1:3].tolist() == pytest.approx([2**0.5 / between, 0.01 / between], rel=0.1)
    assert files["n_differing"].tolist() == [6, 6, 6, 6, 6, 0]
    assert found.first_changes() == ["noisy.npy"] * 6


@pytest.mark.parametrize("file", ["hits.csv", "scan.nii"])
def test_a_change_in_a_small_part_is_not_lost_among_larger_numbers(file):
    for side, is_new in (("a", 0), ("b", 1)):
        for subject, truth in zip(SUBJECTS, TRUTH, strict=True):
            (path := Path(side, subject, file)).parent.mkdir(parents=True)
            if file == "scan.nii":
                values = np.nextafter(truth, np.inf) if is_new else truth
                nib.save(nib.Nifti1Image(values, np.diag([1 + is_new, 1, 1, 1])), path)
            else:
                rows = (
                    f"{x * 1e6},{(i + 1 + 3 * is_new) / 1e3}\n" for i, x in enumerate(truth[0, 0])
                )
                path.write_text("volume,p\n" + "".join(rows))
    found = diff_trees("a", "b", gate=Gate(fail_above=0.01), workers=1)
    assert found.changes[0].size > 0.1
    assert found.to_record().exit_status == 1


def test_files_of_several_shapes_are_measured_by_their_own_sd():
    for side, shift in (("a", 0), ("b", 0.5)):
        for size in (100, 200):
            Path(side, f"s{size}").mkdir(parents=True)
            np.save(Path(side, f"s{size}", "x.npy"), np.resize([-5.0, 5.0], size) + shift)
    [change] = diff_trees("a", "b", workers=1).changes
    assert (change.size, change.scale) == (pytest.approx(0.1, rel=0.01), "sd")


@pytest.mark.usefixtures("_runs")
@pytest.mark.parametrize(("is_new", "n_subjects"), [(False, 6), (True, 6), (False, 1)])
def test_a_control_of_either_condition_tells_noise_from_change(is_new, n_subjects):
    run("control", 3, is_new, SUBJECTS[:n_subjects])
    found = diff_trees("a", "b", control="control", workers=1)
    assert kinds(found)[:4] == [
        ("moved.nii.gz", "changed"),
        ("slight.npy", "changed"),
        ("noisy.npy", "noise"),
        ("run.log", "noise"),
    ]
    assert found.first_changes() == ["slight.npy"] * 6


@pytest.mark.usefixtures("_runs")
def test_one_subject_is_judged_alone_and_a_change_in_one_is_not_lost_in_the_noise():
    np.save("b/sub-2/noisy.npy", np.load("b/sub-2/noisy.npy") + 30)
    found = diff_trees("a", "b", control="a2", workers=1)
    noisy = found.kinds[found.matrix.files.index("noisy.npy")]
    assert noisy.tolist() == ["noise", "noise", "changed", "noise", "noise", "noise"]
    for subject, kind in zip(SUBJECTS[1:3], noisy[1:3], strict=True):
        folders = [Path(side, subject) for side in ("a", "b", "a2")]
        judged = compare_subject(Comparison(), subject, folders)
        assert (judged["noisy.npy"].kind, judged["same.npy"]) == (kind, None)


def test_a_change_that_a_small_control_cannot_vouch_for_comes_after_a_sure_one():
    for side, seconds, volume in (("a", 60.0, 5.0), ("b", 64.0, 5.001), ("a2", 60.5, 5.0)):
        for subject in SUBJECTS[:1] if side == "a2" else SUBJECTS:
            Path(side, subject).mkdir(parents=True)
            np.save(Path(side, subject, "took.npy"), [seconds])
            np.save(Path(side, subject, "volume.npy"), [volume])
    found = diff_trees("a", "b", control="a2", order=["took.npy"], workers=1)
    assert kinds(found) == [("volume.npy", "changed"), ("took.npy", "changed")]
    assert found.first_changes() == ["volume.npy"] * 6
    assert "'took.npy' may yet be noise" in str(found)


def test_each_trees_own_path_is_no_difference():
    for side in ("first", "second"):
        (folder := Path(side, "s").absolute()).mkdir(parents=True)
        (folder / "made.json").write_text(json.dumps({"input": f"{folder}/x.nii", "n": 1}))
    save_snapshot(snapshot_tree("first", workers=1), "baseline")
    assert [diff_trees(a, "second", workers=1).n_different for a in ("first", "baseline")] == [0, 0]
    judged = compare_subject(Comparison(), "s", [Path("first/s"), Path("second/s")])
    assert judged["made.json"].kind == "same"


@pytest.mark.usefixtures("_runs")
def test_the_gate_and_its_junit_file(cli):
    def gate(*options):
        done = cli("diff", "a", "b", "workers=1", *options)
        cases = ElementTree.parse(done.folder / "junit.xml").findall(".//testcase[failure]")
        return done.status, [case.get("name") for case in cases]

    stable = "exclude=[moved*,slight*]"
    assert gate(stable, "control=a2") == (1, ["noisy.npy", "run.log", "rounded.npy"])
    assert gate(stable, "control=a2", "fail_on=changed") == (0, [])
    assert gate("fail_above=0.01", "exclude=[*.log]") == (1, ["noisy.npy", "moved.nii.gz"])
    Path("b/sub-0/slight.npy").unlink()
    assert gate("fail_above=0.9", "exclude=[*.log]") == (1, ["slight.npy"])
    with pytest.raises(InputError, match="fail_on is one of"):
        Gate("same")


@pytest.mark.usefixtures("_runs")
def test_the_report_maps_where_an_image_differs(cli):
    done = cli("diff", "a", "b", "control=a2", "workers=1", "report=true")
    assert done.result["maps"][0][0] == "moved.nii.gz"
    assert np.load(done.folder / "arrays.npz")["gaps_0_0"].max() == pytest.approx(2)
    drawn = {path.stem for path in done.folder.glob("figures/*.png")}
    assert drawn >= {"sizes", "map_1", "matrix", "divergence"}


def test_files_that_were_compared_only_as_bytes_are_named():
    for side, content in (("a", b"\0\x80one"), ("b", b"\0\x80two")):
        Path(side).mkdir()
        Path(side, "model.pkl").write_bytes(content)
        Path(side, "equal.pkl").write_bytes(b"\0")
    assert "Compared only as bytes: 'model.pkl'." in str(diff_trees("a", "b", workers=1))


def write_results(side, seconds, pvalue, position):
    Path(side, "s").mkdir(parents=True)
    Path(side, "s/fit.json").write_text(json.dumps({"took": seconds, "p": pvalue}))
    Path(side, "s/site.txt").write_text(f"{position}\n")


def test_rules_apply_to_their_files_alone():
    write_results("a", 10, 1e-9, 5.0)
    write_results("b", 12, 1e-9, 5.2)
    write_results("c", 12, 3e-6, 5.2)
    rules = '\ufeff"*.json":\r\n  ignore_keys: took\r\nsite.txt: {atol: 0.5}\r\nnone: {atol: 1}'
    Path("rules.yaml").write_text(rules)
    comparison = Comparison(rules="rules.yaml")
    found = diff_trees("a", "b", comparison, workers=1)
    assert (found.n_different, found.matrix.notes[0]) == (0, "The rule for 'none' fits no file.")
    changed = diff_trees("a", "c", comparison, workers=1)
    assert kinds(changed) == [("fit.json", "changed"), ("site.txt", "same")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*.json:\n  atol: 1", 'needs quotes round this pattern: "\\*.json"'),
        ("a: {ignore_key: x}", "Did you mean 'ignore_keys'"),
        ("a: {atol: -1}", "rule for 'a': atol must be"),
        ("a: {atol: [1]}", "one number"),
        ("a: {ignore_lines: '('}", "no regular expression"),
        ("a: {ignore_lines: ''}", "none of them empty"),
        ("a: {ignore_keys: [[x]]}", "list of texts"),
        ("a: {atol: 1}\na: {rtol: 1}", "again on line 2"),
        ("a:", "no settings"),
        ("- a", "no rule"),
        ("a: " + "[" * 99, "levels deep"),
    ],
)
def test_bad_rules_are_refused_with_the_file_and_the_cause(text, message):
    Path("rules.yaml").write_text(text)
    with pytest.raises(InputError, match=f"rules.yaml: .*{message}"):
        Comparison(rules="rules.yaml")


@pytest.mark.usefixtures("_runs")
def test_a_snapshot_stands_for_its_tree_on_either_side(cli):
    truth = diff_trees("a", "b", workers=1)
    for side in "ab":
        assert cli("snapshot", side, f"out=saved-{side}", "workers=1").status == 0
    assert cli("diff", "saved-a", "a").status == 0
    shutil.rmtree("a")
    sizes = {change.file: change.size for change in truth.changes if change.scale == "subjects"}
    for a, b in (("saved-a", "b"), ("b", "saved-a"), ("saved-a", "saved-b")):
        found = diff_trees(a, b, workers=1)
        assert found.matrix.to_frame().equals(truth.matrix.to_frame())
        estimates = {change.file: change.size for change in found.changes}
        for file in ("noisy.npy", "moved.nii.gz", "slight.npy"):
            assert estimates[file] == pytest.approx(sizes[file], rel=0.3)
        assert dict(kinds(found))["rounded.npy"] == "changed"
        assert estimates["rounded.npy"] < 1e-12
        assert found.first_changes() == truth.first_changes()
    noise = dict(kinds(diff_trees("saved-a", "b", control="a2", workers=1)))
    assert (noise["noisy.npy"], noise["slight.npy"], noise["run.log"]) == (
        "noise",
        *["changed"] * 2,
    )


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (lambda table: table, 0),
        (lambda table: table.assign(p=1 - table["p"]), 1),
        (lambda table: table.assign(call="no"), 1),
        (lambda table: table.assign(count=table["count"].replace(0, np.nan)), 1),
    ],
    ids=["rounding alone", "a column of small numbers", "a word", "0 goes missing"],
)
def test_a_snapshots_gate_passes_no_change_that_comes_with_rounding(cli, edit, status):
    bases, p = np.random.default_rng(0).random((2, 200)) * [[1e8], [1]]
    table = pd.DataFrame({"bases": bases, "p": p, "call": "yes", "count": np.arange(200.0)})
    for name, own in (("a", table), ("b", edit(table.assign(bases=bases * (1 + 1e-14))))):
        Path(name).mkdir()
        own.to_csv(f"{name}/t.csv", index=False, na_rep="nan")
    save_snapshot(snapshot_tree("a"), "saved")
    run = cli("diff", "saved", "b", "fail_above=1e-4", "report=true")
    assert (run.status, cli("diff", "a", "b", "fail_above=1e-4").status) == (status, status)
    assert ("at most" in run.stdout) != ("'t.csv' changed" in run.stdout)


def beside_large_numbers(name, path, factor):
    small = np.random.default_rng(0).normal(size=2000) * factor
    if name == "rates.csv":  # The count moves too, and by more than the rate.
        path.write_text(f"metric,value\nbases,{1.8e9 + 100 * factor:.0f}\nrate,{0.95 * factor}\n")
    elif name == "rates.txt":
        path.write_text(f"reads: 12000000\nbases: 1800000000\nrate: {0.95 * factor}\n")
    elif name == "rows.npy":
        np.save(path, [1e9 * np.arange(2000), small])
    else:
        np.save(path, np.append(np.finfo("f4").min, small).astype("f4"))


@pytest.mark.parametrize("name", ["rates.csv", "rates.txt", "rows.npy", "filled.npy"])
def test_far_larger_numbers_of_one_column_hide_no_change_from_the_gate(cli, name):
    for side, factor in (("a", 1), ("b", 0.2)):
        Path(side).mkdir()
        beside_large_numbers(name, Path(side, name), factor)
    save_snapshot(snapshot_tree("a"), "saved")
    assert [cli("diff", old, "b", "fail_above=0.1").status for old in ("a", "saved")] == [1, 1]
    (change,) = diff_trees("a", "b").files().itertuples()
    assert change.scale == "own values"
    assert 0.3 < change.size < 0.7


def test_noise_on_an_empty_background_is_measured_by_the_sd():
    image, noise = np.random.default_rng(0).normal(size=(2, 5000))
    image = np.where(image > 0, 1e4 * image, 0)
    np.save("a.npy", image)
    np.save("b.npy", image + noise)
    assert diff_trees("a.npy", "b.npy").files()["size"][0] == pytest.approx(1 / image.std(), 0.05)


def test_a_snapshots_bound_holds_for_a_column_that_was_constant():
    for side, first in (("a", 0), ("b", 1)):
        Path(side).mkdir()
        np.savez(f"{side}/z.npz", x=np.arange(200.0), flag=np.append(first, np.zeros(199)))
    save_snapshot(snapshot_tree("a"), "saved")
    true, bound = (diff_trees(old, "b").files()["size"][0] for old in ("a", "saved"))
    assert true <= bound * (1 + 1e-9) < 1.5 * true


def test_one_changed_count_does_not_shift_a_table_of_numbers():
    for side, first in (("a", 0), ("b", 1)):
        table = pd.DataFrame({"x": np.arange(200) ** 0.5, "flag": [first] + [0] * 199})
        table.to_csv(f"{side}.csv", index=False)
    assert diff_trees("a.csv", "b.csv").files()["glimpse"][0] == "row 1, flag: 0 → 1"


def test_nextflows_dated_records_rank_as_logs():
    for day, depth in (("01", 3), ("02", 4)):
        Path(day, "pipeline_info").mkdir(parents=True)
        Path(day, f"pipeline_info/execution_trace_2024-03-{day}.txt").write_text("task")
        Path(day, "depth.txt").write_text(f"1 2 {depth}")
    assert diff_trees("01", "02", layout="plain").changes[0].file == "depth.txt"


def test_a_snapshot_hands_on_its_rules_and_refuses_what_it_cannot_do():
    write_results("a", 10, 0.5, 5.0)
    write_results("b", 12, 0.5, 6.0)
    comparison = Comparison(exclude=["site.txt"], rules={"*.json": {"ignore_keys": ["took"]}})
    save_snapshot(snapshot_tree("a", comparison, workers=1), "saved")
    assert diff_trees("saved", "b", workers=1).to_record().exit_status == 0
    for options, message in (
        ({"atol": 0.1}, "no values to apply atol"),
        ({"measure": "rmse"}, "cannot give measure"),
        ({"rules": {"*.json": {"ignore_keys": ["p"]}}}, "other settings for rules"),
    ):
        with pytest.raises(InputError, match=message):
            diff_trees("saved", "b", Comparison(**options))
    manifest = Path("saved/manifest.csv")
    manifest.write_text(manifest.read_text().splitlines()[0])
    with pytest.raises(InputError, match="damaged"):
        diff_trees("saved", "b")


def test_a_damaged_file_in_a_snapshot_is_never_the_same(cli):
    write_results("a", 10, 0.5, 5.0)
    Path("a/s/cut.npy").write_bytes(b"")
    assert cli("snapshot", "a", "out=saved").status == 2
    assert (cli("diff", "saved", "a").status, cli("diff", "saved", "a", "level=bytes").status) == (
        2,
        0,
    )
