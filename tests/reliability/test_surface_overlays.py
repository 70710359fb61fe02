"""An MGH file of one column lists vertices, whatever its affine says."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from retest.io import ReadOptions, read_measurements

LIA = np.array([[-1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
ITEMS, RELIABLE = np.repeat(np.arange(12), 2), np.arange(30) < 8
RNG = np.random.default_rng(0)
X = (30 * ITEMS[:, None] * RELIABLE + RNG.normal(size=(24, 30))).astype("f4")


def save(path, values, affine=LIA):
    nib.save(nib.MGHImage(np.float32(values)[:, None, None], affine), path)


def test_a_mask_is_not_mirrored(tmp_path):
    (tmp_path / "scans").mkdir()
    for row, values in enumerate(X):
        path = tmp_path / "scans" / f"sub-{row // 2:02}_ses-{row % 2}.thickness"
        nib.freesurfer.write_morph_data(path, values)
    save(tmp_path / "mask.mgh", RELIABLE)
    found = read_measurements(tmp_path / "scans", ReadOptions(mask=tmp_path / "mask.mgh"))
    np.testing.assert_array_equal(found.values, X[:, RELIABLE])


@pytest.mark.parametrize("stacked", [False, True])
def test_maps_names_and_regions_go_by_vertex(stacked, tmp_path, cli):
    if stacked:
        save("all.mgh", X.T)
        pd.DataFrame({"subject": ITEMS}).to_csv("labels.csv", index=False)
    else:
        (tmp_path / "scans").mkdir()
        for row, values in enumerate(X):
            save(f"scans/sub-{row // 2:02}_ses-{row % 2}.mgh", values, np.eye(4) if row else LIA)
    colours = np.array([[9, 9, 9, 0], [1, 2, 3, 0]])
    nib.freesurfer.write_annot("parts.annot", 1 * RELIABLE, colours, ["poor", "good"])
    given = ["all.mgh", "metadata=labels.csv"] if stacked else ["scans"]
    run = cli("score", *given, "statistic=icc", "keep=0.8", "atlas=parts.annot", "n_resamples=0")
    assert run.status == 0, run.stderr
    found = nib.load(run.folder / "maps" / "icc.mgz").get_fdata().ravel()
    np.testing.assert_array_equal(found > 0.95, RELIABLE)
    assert list(pd.read_csv(run.folder / "kept.csv").feature) == [f"vertex {n}" for n in range(8)]
    assert list(pd.read_csv(run.folder / "regions.csv").query("icc > 0.95").region) == ["good"]
