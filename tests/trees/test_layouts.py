import gzip
from pathlib import Path

import pytest

from retest import InputError
from retest.io import read_matrix
from retest.reproducibility.diff import Comparison, diff_conditions, diff_trees

SAMPLES = ("A", "B", "C")


@pytest.fixture
def trees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def trees(names, changed=()):
        for side in "ab":
            for name in names:
                (path := Path(side, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(side if name in changed else "same")

    return trees


def diff(layout=None, **options):
    return diff_trees("a", "b", Comparison(**options), layout=layout, workers=1)


@pytest.mark.parametrize(
    ("files", "samples", "layout"),
    [
        (("mapped/{}.x", "sorted/{}.x", "sorted/{}.x.i"), SAMPLES, "{step}/{subject}.*"),
        (("trim/{}_R1.x", "trim/{}_R2.x", "qc/{}_all.y"), SAMPLES, "{step}/{subject}_*"),
        (("step1/{}/out.x", "step2/{}/out.y"), SAMPLES, "{step}/{subject}/*"),
        (("trim/{}.txt", "count/{}.txt"), ("sample1", "sample2"), "{step}/{subject}.*"),
        (("mapped/{}.x", "sorted/{}.x"), SAMPLES, "{step}/{subject}.*"),
        (("01_cut/{}.x", "02_sum/{}.x"), ("brain", "heart", "liver"), "{step}/{subject}.*"),
        (("qc/report_{}.x", "align/reads_{}.y"), SAMPLES, "{step}/*_{subject}.*"),
        (("bwa/{}.x", "star/{}.x"), ("ann", "bob", "cy"), "{step}/{subject}.*"),
        (("calls/a/{0}/{0}.x", "qc/b/{0}/{0}.y"), ("S1", "S2", "S3"), "**/{subject}/*"),
        (("out/trim/{}.x", "out/count/{}.y"), SAMPLES, "out/{step}/{subject}.*"),
    ],
)
def test_steps_are_not_taken_for_subjects_and_the_offered_cure_works(trees, files, samples, layout):
    trees([file.format(s) for file in files for s in samples], [files[0].format(samples[1])])
    with pytest.raises(InputError, match="look like steps") as refusal:
        diff()
    assert f"'layout={layout}'" in str(refusal.value)
    found = diff(layout)
    assert found.matrix.subjects == samples
    assert sorted(found.matrix.files) == sorted(file.format("{subject}") for file in files)
    assert found.first_changes()[:2] == ["", files[0].format("{subject}")]


@pytest.mark.parametrize(
    ("files", "subjects"),
    [
        ("ann/a.x ann/b.x bob/a.x bob/b.x cy/a.x", "ann bob cy"),
        ("ann/run1.x ann/run2.x bob/run1.x bob/run2.x", "ann bob"),
        ("ann/ann.x ann/ann.y bob/bob.x bob/bob.y cy/crash.txt", "ann bob cy"),
        ("S1/a.x S2/a.x logs/all.txt", "S1 S2"),
        ("S1/a.x S1/b.x S2/a.x S2/b.x S3/a.x S3/b.x summary/a.x genome/c.x", "S1 S2 S3"),
        ("ann/a.x ann/b.x bob/a.x bob/b.x fsaverage/a.x", "ann bob"),
        ("101/s1.x 101/s2.x 102/s1.x 102/s2.x", "101 102"),
        ("c1/a_1999.x c2/a_2000.x", "c1 c2"),
        ("sub-1/a.x sub-2/a.x control3/a.x", "control3 sub-1 sub-2"),
        ("fmriprep/sub-1/a.x fmriprep/sub-2/a.x freesurfer/sub-1/b.x", "sub-1 sub-2"),
        ("figures/one.x tables/two.y notes.txt", "(top-level)"),
    ],
)
def test_subjects_are_found_without_asking(trees, files, subjects):
    trees(files.split())
    found = diff().matrix.subjects
    assert " ".join(name.replace(" ", "-") for name in found) == subjects


@pytest.mark.parametrize(
    ("file", "layout"),
    [("run{}/S{}.x", "{group}/{subject}.*"), ("batch{}/S{}/a.x", "{group}/{subject}/*")],
)
def test_groups_are_not_taken_for_subjects(trees, file, layout):
    trees([file.format(n // 3, n) for n in range(6)])
    with pytest.raises(InputError, match="look like groups") as refusal:
        diff()
    assert f"'layout={layout}'" in str(refusal.value)
    assert diff(layout).matrix.states.shape == (1, 6)


def test_subjects_of_several_sites_share_their_rows(trees, cli):
    trees([f"{site}/sub-{site}{n}/t1.x" for site in ("NYU", "KKI") for n in (1, 2)])
    assert diff().matrix.files == ("t1.x",)
    assert cli("diff", "a", "b", "complete=true").status == 0


def test_an_id_that_holds_the_separator_is_found_by_its_form(trees):
    files = ("qc/{}_1_fastqc.txt", "star/{}.markdup.x", "salmon/{}/quant.sf")
    trees([file.format(s) for file in files for s in ("KO_rep1", "WT_rep1", "WT_rep2")])
    matrix = diff("{step}/{subject:*_rep?}*").matrix
    assert matrix.subjects == ("KO_rep1", "WT_rep1", "WT_rep2")
    assert sorted(matrix.files) == sorted(file.format("{subject}") for file in files)


@pytest.mark.parametrize(
    ("file", "layout"), [("wf/_id_0{}/a.x", "wf/{subject}/*"), ("S{}_a.x", "{subject}_*")]
)
def test_one_subject_that_may_be_several_gets_a_hint_that_works(trees, file, layout):
    trees([file.format(number) for number in (1, 2)])
    assert f"'layout={layout}'" in diff().matrix.notes[0]
    assert diff(layout).matrix.values.shape == (1, 2)


def test_bids_derivatives(trees):
    own = ("{0}/anat/{0}_T1w.x", "{0}.html", "sourcedata/freesurfer/{0}/aseg.x", "{0}/{0}.html")
    names = [name.format(subject) for name in own for subject in ("sub-1", "sub-10")]
    trees([*names, "logs/CITATION.md", "README"], ["sub-10.html", "logs/CITATION.md"])
    found = diff()
    assert found.matrix.subjects == ("sub-1", "sub-10")
    assert found.first_changes() == ["", "../{subject}.html"]
    assert "sourcedata/freesurfer/{subject}/aseg.x" in found.matrix.files
    assert found.files()["file"][:2].tolist() == ["../{subject}.html", "logs/CITATION.md"]


def test_files_that_fit_no_subject_are_compared_and_exclusions_know_the_layout(trees):
    names = [f"{step}/{s}.{step}" for step in ("calls", "tmp") for s in SAMPLES]
    trees([*names, "merged/all.x", "report.txt"], ["merged/all.x"])
    found = diff("{step}/{subject}.*", exclude=["tmp/{subject}.*"])
    assert (found.matrix.subjects, found.matrix.files) == (SAMPLES, ("calls/{subject}.calls",))
    assert found.files()["kind"].tolist() == ["changed", "same", "same"]
    assert found.to_record().exit_status == 1


def test_subjects_in_the_names_of_a_flat_folder_feed_predict(trees, cli):
    trees([f"{s}_{step}.txt" for s in SAMPLES for step in "xy"], ["B_y.txt"])
    run = cli("diff", "a", "b", "layout={subject}_*.txt")
    assert read_matrix(run.folder / "matrix.csv").values.tolist() == [[0, 0, 0], [0, 1, 0]]
    assert cli("predict", run.folder).result["n_observed"] == 6


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("{step}/{sample}.x", "does not say where the subject is"),
        ("{subject}.nii", "fits no file of a"),
        ("{subject}" + "*a" * 20, "wildcards, the limit"),
    ],
)
def test_a_wrong_layout_is_refused(trees, layout, message):
    trees(["step/A.x"])
    with pytest.raises(InputError, match=message):
        diff(layout)


def test_two_files_need_not_share_a_name(trees, cli):
    Path("old.txt").write_text("one\n")
    Path("new.txt.gz").write_bytes(gzip.compress(b"one\n"))
    Path("other.txt").write_text("two\n")
    assert [cli("diff", "old.txt", new).status for new in ("new.txt.gz", "other.txt")] == [0, 1]
    assert "Give from 2" in cli("diff", "old.txt").stderr


def test_conditions_give_every_pair_and_the_groups_that_agree(trees, cli):
    for condition, words in {"a": "xx", "b": "xy", "c": "xx", "d": "zy"}.items():
        Path(condition, "s").mkdir(parents=True)
        for file, word in zip(("one", "two", "run.log"), (*words, condition), strict=True):
            Path(condition, "s", file).write_text(word)
    found = diff_conditions("abcd", workers=1)
    assert found.groups() == [["a", "c"], ["b"], ["d"]]
    assert found.files().set_index("file")["groups"].to_dict() == {
        "one": "a, b, c | d",
        "two": "a, c | b, d",
        "run.log": "a | b | c | d",
    }
    run = cli("diff", *"abcd", "report=true")
    assert (run.status, run.result["n_condition_groups"], run.stderr) == (1, 3, "")
    assert len(list(run.folder.glob("pairs/*/matrix.csv"))) == 6
    assert cli("predict", run.folder / "pairs/1-2").result["n_observed"] == 3


def test_agreement_within_a_tolerance_is_not_chained(trees):
    for name, value in {"a": 1.0, "b": 1.6, "c": 2.2}.items():
        Path(f"{name}.txt").write_text(str(value))
    found = diff_conditions(["a.txt", "b.txt", "c.txt"], Comparison(atol=1), workers=1)
    assert found.groups() == [["a.txt", "b.txt"], ["c.txt"]]
