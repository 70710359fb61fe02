"""Pipelines of other people's programs. Each verdict is checked against those programs' output."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from retest.io.records import read_record

SAMPLES = ("sample01", "sample02")
HAS_KERNELS = (sys.platform, platform.machine()) == ("linux", "x86_64")


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def content(path):
    """A file as its own tool prints it, without the header."""
    name = path.name
    if name.endswith((".bai", ".crai")):
        return output("samtools", "idxstats", path.with_suffix(""))
    if name.endswith((".tbi", ".csi")):
        return output("bcftools", "index", "--stats", path.with_suffix(""))
    if name.endswith((".sam", ".bam", ".cram")):
        return output("samtools", "view", path)
    if name.endswith((".bcf", ".vcf.gz")):
        return output("bcftools", "view", "--no-header", path)
    lines = path.read_text().splitlines()
    return [line for line in lines if not line.startswith(("#", "ID\t", "COMMAND"))]


def check_against_the_tools(run, a, b, path_of):
    """Returns the files' kinds."""
    tables = read_record(run.folder).tables
    cells = tables.get("observed", tables["matrix"]).set_index("file")
    for file in cells.index[~cells.index.str.endswith(".log")]:
        for sample in SAMPLES:
            one, other = (content(Path(top, path_of(file, sample))) for top in (a, b))
            assert cells.loc[file, sample] == (one != other), (file, sample)
    return tables["files"].set_index("file")["kind"]


@pytest.fixture(scope="module")
def genomics(root):
    return root / "experiments" / "genomics_pipeline"


@pytest.fixture(scope="module")
def reads(genomics, program, tmp_path_factory):
    for name in ("bwa", "samtools", "bcftools"):
        program(name)
    folder = tmp_path_factory.mktemp("reads")
    output(sys.executable, genomics / "simulate.py", folder, "--samples=2", "--pairs=500")
    return folder


def test_genomics_run_twice_is_the_same_and_a_mapping_quality_starts_at_the_pileup(
    cli, genomics, reads
):
    command = "bash", genomics / "pipeline.sh", reads, "{subject}", "{out}", "{condition}"
    options = f"subjects={reads / 'samples.txt'}", "ratio=1", "conditions=[0,20]", "out=study"
    run = cli("reproduce", *options, "--", *command)
    kinds = check_against_the_tools(run, "study/trees/a", "study/trees/b", lambda f, s: f"{s}/{f}")
    assert (run.status, len(kinds), kinds["marked.cram"]) == (0, 19, "same")
    assert set(read_record(run.folder).tables["subjects"]["first_changed"]) == {"pileup.bcf"}

    [again] = Path("study/trees/control").iterdir()
    twice = cli("diff", Path("study/trees/a", again.name), again, "workers=1")
    kinds = read_record(twice.folder).tables["files"].set_index("file")["kind"]
    assert kinds.drop("bwa.log").tolist() == ["same"] * 18


def test_under_snakemake_the_change_starts_at_the_pileup(cli, genomics, reads, program):
    for quality in ("0", "20"):
        options = "--cores=1", "--scheduler=greedy", f"--directory={quality}"
        settings = "--config", f"inputs={reads}", f"least_quality={quality}"
        output(program("snakemake"), "-s", genomics / "Snakefile", *options, *settings)
    run = cli("diff", "0/results", "20/results", "layout={step}/{subject}.*", "workers=1")
    kinds = check_against_the_tools(
        run, "0/results", "20/results", lambda f, s: f.format(subject=s)
    )
    assert kinds["aligned/{subject}.bam"] == "same"
    firsts = read_record(run.folder).tables["subjects"]["first_changed"]
    assert firsts.tolist() == ["pileup/{subject}.bcf"] * 2


@pytest.mark.skipif(not HAS_KERNELS, reason="needs OpenBLAS on x86-64")
def test_under_two_blas_kernels_the_unstable_step_comes_first_and_the_rest_is_rounding(cli, root):
    script, subjects = root / "experiments/imaging_pipeline/functional.py", ("sub-1", "sub-2")
    for kernel in ("Haswell", "Nehalem"):
        variables = os.environ | {"OPENBLAS_CORETYPE": kernel, "OPENBLAS_NUM_THREADS": "1"}
        output(sys.executable, script, kernel, *subjects, env=variables)
    files = read_record(cli("diff", "Haswell", "Nehalem", "workers=1").folder).tables["files"]
    assert files.loc[0, ["file", "kind"]].tolist() == ["{subject}_ica.nii.gz", "changed"]
    assert set(files["kind"][1:]) == {"rounding", "same"}

    def gap(name):
        a, b = (nib.load(f"{k}/sub-1/sub-1_{name}.nii.gz") for k in ("Haswell", "Nehalem"))
        return np.abs(a.get_fdata() - b.get_fdata()).max()

    assert gap("ica") > 0.1
    assert 0 < gap("cleaned") < 1e-10
