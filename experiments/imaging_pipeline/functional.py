"""A small functional MRI pipeline on simulated scans, with one unstable step.

    OPENBLAS_CORETYPE=Haswell python functional.py OUT SUBJECT... [--zoom 1]

Writes OUT/SUBJECT/. Another BLAS kernel, such as Nehalem, adds in another order, which moves most
files in their last digits. FastICA is asked for more components than there are sources, so it does
not converge, and turns those digits into other components.
"""

import argparse
import json
import warnings
import zlib
from datetime import datetime
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import io, ndimage
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

SHAPE, N_VOLUMES, N_SOURCES, N_COMPONENTS, N_REGIONS = (12, 12, 10), 80, 4, 12, 12
AFFINE = np.diag([4.0, 4.0, 4.0, 1.0])
TASK = np.sin(np.arange(N_VOLUMES) / 3)


def simulate(subject: str, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scan as volumes × voxels, and the head's motion. No BLAS is used."""
    rng = np.random.default_rng(zlib.crc32(subject.encode()))
    sources = ndimage.gaussian_filter(rng.normal(size=(N_SOURCES, *shape)), (0, 1.5, 1.5, 1.5))
    courses = rng.normal(size=(N_SOURCES, N_VOLUMES))
    courses[0] += TASK
    signal = np.einsum("st,sv->tv", courses, sources.reshape(N_SOURCES, -1))
    motion = rng.normal(0, 0.02, (N_VOLUMES, 6)).cumsum(axis=0)
    scan = 1000 + 100 * signal + 30 * motion[:, :1] + rng.normal(0, 10, signal.shape)
    return scan.round(), motion


def process(subject: str, out: Path, shape: np.ndarray) -> None:
    def path(name: str) -> Path:
        return out / f"{subject}_{name}"

    def save_maps(name: str, maps: np.ndarray, dtype: type = np.float64) -> None:
        nib.save(nib.Nifti1Image(maps.T.reshape(*shape, -1).astype(dtype), AFFINE), path(name))

    out.mkdir(parents=True, exist_ok=True)
    scan, motion = simulate(subject, shape)
    save_maps("bold.nii.gz", scan, np.int16)
    pd.DataFrame(motion).add_prefix("motion").to_csv(path("confounds.tsv"), sep="\t", index=False)

    confounds = np.column_stack([np.ones(N_VOLUMES), np.linspace(-1, 1, N_VOLUMES), motion])
    cleaned = scan - confounds @ np.linalg.lstsq(confounds, scan)[0]
    save_maps("cleaned.nii.gz", cleaned)
    quality = {"dvars": np.diff(cleaned, axis=0).std(), "date": datetime.now().isoformat()}
    path("quality.json").write_text(json.dumps(quality))

    membership = np.eye(N_REGIONS).repeat(shape.prod() // N_REGIONS, axis=0)
    series = pd.DataFrame(cleaned @ membership / membership.sum(axis=0)).add_prefix("region")
    series.to_csv(path("series.tsv"), sep="\t", index=False)
    series.to_parquet(path("series.parquet"))
    connectome = np.corrcoef(series.T)
    np.save(path("connectome.npy"), connectome)
    io.savemat(path("connectome.mat"), {"connectome": connectome})
    series.describe().to_excel(path("regions.xlsx"))
    np.savetxt(path("spectrum.txt"), np.linalg.svd(cleaned, compute_uv=False)[:N_COMPONENTS])

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        components = FastICA(N_COMPONENTS, max_iter=400, random_state=0).fit_transform(cleaned.T)
    save_maps("ica.nii.gz", components.T)

    effect = TASK @ cleaned / (TASK @ TASK)
    save_maps("effect.nii.gz", effect)
    save_maps("zmap.nii.gz", effect * np.sqrt(TASK @ TASK) / cleaned.std(axis=0), np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("subjects", nargs="+")
    parser.add_argument("--zoom", type=int, default=1, help="4 is a brain in voxels of 4 mm")
    options = parser.parse_args()
    for name in options.subjects:
        process(name, options.out / name, options.zoom * np.array(SHAPE))
