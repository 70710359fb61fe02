"""Every component in the registry, through the command line: alone, swept and in a list.

A new component is covered as it is, if one of `ways` suits it. Otherwise, add a way there.
"""

import contextlib
import io
import json
from itertools import count
from pathlib import Path

import networkx as nx
import nibabel as nib
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from anndata import AnnData
from nibabel.gifti import GiftiDataArray, GiftiImage
from scipy.io import savemat
from scipy.spatial.distance import cdist

from retest.app.cli import main
from retest.app.config.schema import options_of, task_class
from retest.app.usage import BUILT_IN
from retest.registry import KINDS, registry
from retest.results.cells import is_real

WRITERS = {
    "csv": lambda path, x: np.savetxt(path, x, delimiter=","),
    "xlsx": lambda path, x: pd.DataFrame(x, list("abcd"), list("abcd")).to_excel(path),
    "parquet": lambda path, x: pd.DataFrame(x, columns=list("abcd")).to_parquet(path),
    "npy": np.save,
    "mat": lambda path, x: savemat(path, {"X": x}),
    "h5ad": lambda path, x: AnnData(x).write_h5ad(path),
    "nii": lambda path, x: nib.save(nib.Nifti1Image(x[None], np.eye(4)), path),
    "graphml": lambda path, x: nx.write_graphml(nx.from_numpy_array(x), path),
    "sav": lambda path, x: pyreadstat.write_sav(pd.DataFrame(x, columns=list("abcd")), path),
    "dta": lambda path, x: pyreadstat.write_dta(pd.DataFrame(x, columns=list("abcd")), path),
    "xpt": lambda path, x: pyreadstat.write_xport(pd.DataFrame(x, columns=list("abcd")), path),
    "rds": rdata.write_rds,
    "img": lambda path, x: nib.save(nib.AnalyzeImage(x[None], np.eye(4)), path),
    "gii": lambda path, x: nib.save(GiftiImage(darrays=[GiftiDataArray(np.float32(x[0]))]), path),
    "thickness": lambda path, x: nib.freesurfer.write_morph_data(path, x[0]),
    "stats": lambda path, x: path.write_text(f"# Measure Brain, Volume, Its size, {x[0, 0]}, mm^3"),
    "sf": lambda path, x: pd.DataFrame(
        x, list("abcd"), ["Length", "EffectiveLength", "TPM", "NumReads"]
    ).to_csv(path, sep="\t", index_label="Name"),
}
TABLES = ["study.csv", "two.csv", "sparse.csv", "distances.csv", "strings.csv"]
SCORE = ["score", "item=id", "n_resamples=9"]
SIMULATE = ["simulate", "repetitions=2", "noise=1", "n_resamples=0", "tester=null"]
EVALUATE = ["evaluate", "matrix.csv", "repetitions=1"]
RANK = ["rank", "item=id", "study.csv"]
# Where a list of components of a kind goes to one job.
LISTED = {
    "statistic": SIMULATE,
    "distance": RANK,
    "transform": RANK,
    "extractor": ["rank", "series"],
    "sampler": [*EVALUATE, "factorizer=dummy"],
    "factorizer": EVALUATE,
    "comparator": ["diff", "a", "b"],
}


def ways(kind, name):
    """Commands that take a component of this kind, the likeliest first."""
    if kind == "reader":
        suffixes = registry().entry(kind, name).component.suffixes
        return [["score", "n_resamples=9", end] for end in WRITERS if f".{end}" in suffixes]
    return {
        "tester": [[*SCORE, "study.csv"], [*RANK, "other.csv", "n_resamples=19"]],
        "extractor": [["score", "series", "n_resamples=9"]],
        "strategy": [
            ["search", "item=id", "study.csv", "space.transform=[raw,rank]", "budget=0.8"]
        ],
        "simulation": [[*SIMULATE, "statistic=i2c2"]],
        **{of: [LISTED[of]] for of in ("sampler", "factorizer", "comparator")},
    }.get(kind) or [[*SCORE, table] for table in TABLES]


def write_inputs():
    rng = np.random.default_rng(0)
    labels = pd.DataFrame({"id": np.repeat(list("abcdefgh"), 2), "visit": ["v1", "v2"] * 8})
    loci = [f"chr{n}:1" for n in range(1, 11)]  # ten small correlations, which are also loci

    def measured():
        return np.repeat(rng.uniform(0.05, 0.2, (8, 10)), 2, axis=0) + rng.uniform(
            0, 0.05, (16, 10)
        )

    values = measured()
    tables = {"study": values, "other": measured(), "sparse": values * (rng.random((16, 10)) < 0.6)}
    for name, table in tables.items():
        labels.join(pd.DataFrame(table, columns=loci)).to_csv(f"{name}.csv", index=False)
    two = pd.DataFrame(values, columns=loci).assign(id=list("ab") * 8)
    two.to_csv("two.csv", index=False)
    distances = pd.DataFrame(cdist(values, values), labels.id, labels.id)
    distances.to_csv("distances.csv")
    strings = ["".join(rng.choice(list("ACGT"), 9)) for _ in range(16)]
    labels.assign(read=strings).to_csv("strings.csv", index=False)
    cells = pd.DataFrame(np.arange(8)[:, None] >= np.arange(10), [f"f{n}" for n in range(8)])
    cells.astype(int).add_prefix("s").rename_axis("file").to_csv("matrix.csv")
    for end, write in WRITERS.items():
        Path(end).mkdir()
        for row in range(6):
            x = rng.random((4, 4))
            write(Path(end, f"sub-{row // 2}_ses-{row % 2}.{end}"), x + x.T)
    Path("series").mkdir()
    for row in range(6):
        np.save(f"series/sub-{row // 2}_ses-{row % 2}", rng.random((30, 4)))
    for tree in "ab":
        Path(tree, "s1").mkdir(parents=True)
        Path(tree, "s1/x.txt").write_text("1")


@pytest.fixture(scope="module")
def retest(tmp_path_factory):
    """Runs a command among the inputs, for its status, its result or message, and its folder."""
    home, numbers = tmp_path_factory.mktemp("built-ins"), count()
    with contextlib.chdir(home):
        write_inputs()

    def run(*words):
        out, said = home / f"out-{next(numbers)}", io.StringIO()
        with contextlib.chdir(home), contextlib.redirect_stderr(said):
            status = main([*words, f"out={out}", "tracking=off", "report=false"])
        assert status in (0, 2), said.getvalue()
        saved = out / "result.json"
        return status, json.loads(saved.read_text()) if saved.exists() else said.getvalue(), out

    return run


def headline(result):
    return next((key, value) for key, value in result.items() if key != "format" and is_real(value))


def alone(retest, kind, name):
    """The first way in which a component works, and its result."""
    refusals = []
    for way in ways(kind, name):
        status, result, _ = retest(*way, f"{kind}={name}")
        if status == 0:
            assert result["config"][kind]["name"] == name
            return tuple(way), result
        refusals.append(result)
    pytest.fail(f"No input suits the {kind} '{name}':\n" + "".join(refusals))


# A writer is no option: the input chooses it.
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("task", "writer")])
def test_every_component_works_alone_swept_and_listed(retest, kind):
    found = {name: alone(retest, kind, name) for name in registry().names(kind)}
    usual, _ = next(iter(found.values()))
    suited = [name for name, (way, _) in found.items() if way == usual]

    # One sweep over them all. Where the input does not suit one, that is no crash.
    _, sweep, folder = retest(*usual, "-m", f"{kind}=glob(*)")
    assert not [job["traceback"] for job in sweep["jobs"] if "traceback" in job]
    rows = pd.read_csv(folder / "results.csv", float_precision="round_trip").set_index(kind)
    assert set(rows.index) == set(found)
    for name in suited:
        figure, value = headline(found[name][1])
        assert rows.loc[name, figure] == value, name

    if kind in LISTED:
        listed = [name for name, (way, _) in found.items() if not {*TABLES[1:]} & {*way}]
        status, result, _ = retest(*LISTED[kind], f"{kind}={','.join(listed)}")
        assert status == 0, result
        assert result["config"][kind].keys() == {"name", *listed}
        others = [name for name in found if name not in listed]
        for name in others:  # refused for its input, if at all
            retest(*LISTED[kind], f"{kind}={listed[0]},{name}")


def test_every_transform_gives_the_same_value_in_a_chain(retest):
    names = registry().names("transform")
    chains = ",".join(f"{name},[raw,{name}],[{name},raw]" for name in names)
    status, _, folder = retest(
        "score", "study.csv", "item=id", "n_resamples=0", "-m", f"transform={chains}"
    )
    values = pd.read_csv(folder / "results.csv").set_index("transform").value
    assert status == 0
    for name in names:
        assert values[name] == values[f"raw+{name}"] == values[f"{name}+raw"]


def test_a_parameter_reaches_its_transform_in_a_chain(retest):
    chain = ["transform=[remove_group_means,zscore]", "transform.by=sessions"]
    _, result, _ = retest(*SCORE, "study.csv", *chain)
    assert result["config"]["transform"]["remove_group_means"]["by"] == "sessions"


def test_each_kind_that_a_task_takes_in_a_list_is_tried_in_one():
    options = [o for task in BUILT_IN for o in options_of(task_class(task)).values()]
    assert {option.kind for option in options if option.kind and option.many} == set(LISTED)
