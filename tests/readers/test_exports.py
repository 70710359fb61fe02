"""Tables as known programs write them."""

import numpy as np
import pandas as pd
import pytest

import retest
from retest import InputError

SAMPLES = ["A1", "A2", "B1", "B2"]
SHEET = "sample,donor\nA1,a\nA2,a\nB1,b\nB2,b\n"
COUNTS = [[10, 31], [12, 35], [55, 7], [51, 9]]


def value(data):
    return retest.score(data, n_resamples=0).value


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("aparc_table/lh.thickness.txt", {}, 0.794643),
        ("aparc_table/lh.thickness.txt", {"id": "lh.aparc.thickness"}, 0.794643),
        ("pyradiomics/radiomics.csv", {"id": "Image", "pattern": "{item}_{session}.nrrd"}, 0.78125),
        ("qualtrics/survey.csv", {"session": "wave"}, 0.912946),
    ],
)
def test_the_cases(name, options, expected, cases, read):
    assert value(read(cases / name, **options)) == pytest.approx(expected, abs=1e-6)


def test_names_that_r_changed(cases, read):
    folder = cases / "r_names"
    found = read(folder / "gene_counts.tsv", metadata=folder / "sheet.csv", item="donor")
    assert value(found) == pytest.approx(0.816964, abs=1e-6)


@pytest.mark.parametrize("turned", [False, True])
def test_freesurfer_volumes_without_the_whole_head(turned, write, read):
    names = ["Left-Putamen", "CC_Central", "BrainSegVol", "lhSurfaceHoles", "TotalGrayVol"]
    scans = pd.Index([f"sub-{s}_ses-{v}" for s in "ab" for v in "12"])
    frame = pd.DataFrame(np.random.default_rng(0).random((4, 5)), scans, names)
    path = write(
        "aseg.txt", (frame.T if turned else frame).to_csv(sep="\t", index_label="Measure:volume")
    )
    found = read(path, ["BrainSegVol"])
    assert list(found.feature_names) == names[:2]
    assert list(found.covariates["BrainSegVol"]) == list(frame["BrainSegVol"])
    assert read(path, include=("TotalGrayVol",)).space.size == 3


def test_a_radiomic_feature_called_id_is_no_label(write, read):
    path = write(
        "t.csv", "subject,original_glcm_Id,original_glcm_Idm\na,.1,3\na,.2,5\nb,.7,8\nb,.5,1\n"
    )
    assert read(path).space.size == 2


def rows(names, *before):
    return "".join(
        "\t".join([name, *before, *map(str, own)]) + "\n"
        for name, own in zip(names, np.transpose(COUNTS), strict=True)
    )


@pytest.mark.parametrize(
    "content",
    [
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "x.gtf"\n'
        + "\t".join(
            ["Geneid\tChr\tStart\tEnd\tStrand\tLength", *(f"bam/{s}.sorted.bam" for s in SAMPLES)]
        )
        + "\n"
        + rows("gh", "1", "100", "900", "+", "801"),
        "\t".join(["gene", *SAMPLES]) + "\n" + rows("gh") + rows(["__no_feature", "__ambiguous"]),
        "\t".join(["gene", *SAMPLES]) + "\n" + rows(["N_unmapped", "N_noFeature"]) + rows("gh"),
        "\t".join(
            [
                "Protein IDs\tReverse\tPotential contaminant\tScore",
                *(f"LFQ intensity {s}" for s in SAMPLES),
            ]
        )
        + "\n"
        + rows("gh", "", "", "3.5")
        + rows("ij", "+", "", "1")
        + rows(["k", "CON__P1"], "", "+", "2"),
    ],
)
def test_counts_without_annotations_tallies_and_decoys(content, write, read):
    found = read(write("t.txt", content), metadata=write("m.csv", SHEET))
    assert (list(found.feature_names), found.values.tolist()) == (["g", "h"], COUNTS)
    assert any("Left out" in note for note in found.notes)


def test_an_annotation_among_the_samples_is_named(write, read):
    content = "\t".join(["gene", "Mol. weight [kDa]", *SAMPLES]) + "\n" + rows("gh", "55.2")
    path, sheet = write("t.txt", content), write("m.csv", SHEET)
    with pytest.raises(InputError, match=r"but not 'Mol. weight .kDa.'.*exclude="):
        read(path, metadata=sheet)
    assert read(path, metadata=sheet, exclude=("Mol*",)).values.tolist() == COUNTS


REDCAP = (
    "study_no,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,x,y,form_complete,"
    "dose,drugs_complete\n1,baseline_arm_1,,,10,31,2,,\n1,baseline_arm_1,drugs,1,,,,5,2\n"
    "1,month_6_arm_1,,,12,35,1,,\n2,baseline_arm_1,,,55,7,0,,\n2,month_6_arm_1,,,51,9,2,,\n"
)


def test_redcap(write, read):
    with pytest.raises(InputError, match="'where=redcap_repeat_instrument:'"):
        read(path := write("t.csv", REDCAP))
    found = read(path, where=("redcap_repeat_instrument:",))
    assert (list(found.items), found.values.tolist()) == (list("1122"), COUNTS)
    assert list(found.sessions[:2]) == ["baseline_arm_1", "month_6_arm_1"]


def answers(*before):
    lines = zip(before, "aabb", COUNTS, strict=False)
    return "".join(f"{own},{item},{x},{y}\n" for own, item, (x, y) in lines)


@pytest.mark.parametrize(
    "content",
    [
        "StartDate,Status,Finished,ResponseId,Q3_Page Submit,participant,Q1,Q2\n"
        "Start Date,Response Type,Finished,Response ID,Timing,Code,How?,Why?\n"
        "2024-01-01,1,1,R_0,9.5,test,1,1\n"
        + answers(*(f"2024-01-02,0,1,R_{n},{n}.5" for n in range(4))),
        "Respondent ID,Collector ID,participant,How,\n,,Response,Often,Well\n"
        + answers(*(f"11{n * n},4{n}" for n in range(4))),
        "id,submitdate,lastpage,seed,participant,Q1,Q2\n"
        + answers(*(f"{n},2024-01-02,{n},7{n}" for n in range(4))),
    ],
)
def test_surveys(content, write, read):
    assert read(write("t.csv", content)).values.tolist() == COUNTS


def test_unknown_headings_ask_for_skip(write, read):
    path = write("t.csv", "when,participant,Q1,Q2\nTime,Code,How?,Why?\n" + answers(*"pqrs"))
    with pytest.raises(InputError, match=r"'skip=\[2\]'"):
        read(path)
    assert read(path, skip=(2,)).values.tolist() == COUNTS


@pytest.mark.parametrize(
    "dates", [(44001, 44030, 44100, 44190), (20200105, 20200301, 20200107, 20210101)]
)
def test_dates_saved_as_numbers_are_no_feature(dates, write, read):
    with pytest.raises(InputError, match="'seen': may be dates"):
        read(write("t.csv", "seen,subject,x,y\n" + answers(*dates)))


def test_other_suffixes(write, read, tmp_path):
    frame = pd.DataFrame(COUNTS, pd.Index(list("aabb"), name="id"), ["x", "y"])
    frame.to_parquet(tmp_path / "t.parquet.gz", compression="gzip")
    for path in (tmp_path / "t.parquet.gz", write("t.data", frame.to_csv(sep="\t"))):
        assert read(path).values.tolist() == COUNTS
