"""A small structural MRI pipeline, run on a simulated head.

    python pipeline.py SUBJECT OUT {direct,fft}

The conditions do the same mathematics with other numerics, as two builds of a library might.
`direct` smooths by separable convolution and interpolates in double precision. `fft` smooths by
Fourier transform and interpolates in single precision. Only subjects who moved are realigned, only
noisy ones are denoised, and only those with a lesion get its mask. A step whose file exists is
skipped.
"""

import json
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from scipy import fft, ndimage

SHAPE = (64, 72, 64)
AFFINE = np.diag([3.0, 3.0, 3.0, 1.0])
TISSUES = {"csf": 300.0, "grey": 600.0, "white": 900.0}


class Head:
    """A simulated subject, the same under both conditions."""

    def __init__(self, subject: str) -> None:
        self.seed = zlib.crc32(subject.encode())
        rng = np.random.default_rng(self.seed)
        self.radii = rng.uniform(0.7, 0.85, 3)
        self.noise = rng.choice([15, 50], p=[0.7, 0.3])
        self.motion = rng.uniform(0.6, 1.4, 3) * (rng.random() < 0.35)
        self.lesion = rng.uniform(-0.3, 0.3, 3) if rng.random() < 0.3 else np.full(3, 9.0)

    def scan(self, number: int) -> np.ndarray:
        shift = self.motion * (number - 1)
        x, y, z = np.ix_(
            *((np.arange(n) - s) * 2 / n - 1 for n, s in zip(SHAPE, shift, strict=True))
        )
        depth = np.sqrt(sum((v / r) ** 2 for v, r in zip((x, y, z), self.radii, strict=True)))
        folded = depth + 0.06 * np.sin(14 * x) * np.sin(14 * y) * np.sin(14 * z)
        image = np.select([folded < 0.65, folded < 0.88, depth < 1], [*TISSUES.values()][::-1])
        image[sum((v - c) ** 2 for v, c in zip((x, y, z), self.lesion, strict=True)) < 0.012] = 1600
        noise = np.random.default_rng([self.seed, number]).normal(0, self.noise, SHAPE)
        return (image * (1 + 0.1 * x + 0.05 * z) + noise).round().astype(np.int16)


class Pipeline:
    def __init__(self, subject: str, out: Path, condition: str) -> None:
        self.subject, self.out, self.condition = subject, out, condition
        self.precision = {"direct": np.float64, "fft": np.float32}[condition]

    def steps(self) -> Iterator[tuple[str, Callable[[], Any]]]:
        head, read = Head(self.subject), self.read
        yield "scan1.nii.gz", lambda: head.scan(1)
        yield "scan2.nii.gz", lambda: head.scan(2)
        yield "quality.json", self.measure_quality
        quality = json.loads(self.path("quality.json").read_text())
        second, best = "scan2", "mean"
        if max(map(abs, quality["shift"])) > 0.3:
            second = "realigned"
            yield "realigned.nii.gz", lambda: self.move(read("scan2"), np.eye(3), quality["shift"])
        yield "mean.nii.gz", lambda: (read("scan1") + read(second)) / 2
        if quality["noise"] > 30:
            best = "denoised"
            yield "denoised.nii.gz", lambda: self.smooth(read("mean"), 0.6)
        yield "prepared.nii.gz", lambda: read(best).clip(0)
        yield "mask.nii.gz", lambda: read("prepared") > 150
        yield "bias.nii.gz", self.estimate_bias
        yield "corrected.nii.gz", self.correct
        yield "histogram.tsv", lambda: np.histogram(read("corrected"), 32, (0, 2000))[0]
        for number, tissue in enumerate(TISSUES):
            yield f"{tissue}.nii.gz", lambda number=number: self.tissue_maps[number]
        yield "labels.mgz", self.label
        yield "volumes.tsv", lambda: np.bincount(read("labels", ".mgz").astype(int).ravel()) * 0.027
        if np.sum(read("corrected") > 1300) > 30:
            yield "lesion.nii.gz", lambda: ndimage.binary_opening(read("corrected") > 1300)
        yield "depth.nii.gz", lambda: ndimage.distance_transform_edt(read("mask"))
        yield "residual.nii.gz", lambda: read("scan1") - read(second)
        yield (
            "edges.nii.gz",
            lambda: ndimage.generic_gradient_magnitude(read("mean"), ndimage.sobel),
        )
        yield "median.nii.gz", lambda: ndimage.median_filter(read("prepared"), 3)
        yield "contrast.nii.gz", lambda: ndimage.morphological_gradient(read("median"), 3)
        yield "standard.nii.gz", lambda: self.normalise(read("corrected"))
        yield "standard_mask.nii.gz", lambda: self.normalise(read("mask")) > 0.5
        for tissue in TISSUES:
            yield f"standard_{tissue}.nii.gz", lambda t=tissue: self.normalise(read(t))
            yield f"smooth_{tissue}.nii.gz", lambda t=tissue: self.smooth(read(f"standard_{t}"), 2)
        yield "surface.nii.gz", lambda: read("depth") == 1
        yield "laplacian.nii.gz", lambda: ndimage.laplace(read("prepared"))
        yield "peaks.nii.gz", lambda: ndimage.maximum_filter(read("mean"), 5)
        yield "profile.tsv", lambda: read("mask").sum(axis=(0, 1))
        yield "slices.npz", lambda: read("prepared")[::8]

    def run(self) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        for name, step in self.steps():
            if not self.path(name).exists():
                self.write(name, step())

    def smooth(self, image: np.ndarray, sigma: float) -> np.ndarray:
        if self.condition == "direct":
            return ndimage.gaussian_filter(image.astype(float), sigma, mode="wrap")
        impulse = np.zeros(SHAPE, np.float32)
        impulse[0, 0, 0] = 1
        kernel = ndimage.gaussian_filter(impulse, sigma, mode="wrap")
        return fft.irfftn(fft.rfftn(image.astype(np.float32)) * fft.rfftn(kernel), SHAPE)

    def move(self, image: np.ndarray, matrix: np.ndarray, offset: Any) -> np.ndarray:
        splines = ndimage.spline_filter(image, output=self.precision, mode="constant")
        return ndimage.affine_transform(splines, matrix, offset, prefilter=False)

    def measure_quality(self) -> dict[str, Any]:
        scans = self.read("scan1"), self.read("scan2")
        first, second = (np.array(ndimage.center_of_mass(scan > 200)) for scan in scans)
        return {"noise": float(scans[0][:8, :8, :8].std()), "shift": (second - first).tolist()}

    def estimate_bias(self) -> np.ndarray:
        image = self.read("prepared")
        white = (image > 750) & (image < 1200)
        prior = 0.01  # keeps the field near 1 far from white matter
        field = self.smooth(image * white / TISSUES["white"], 6) + prior
        return field / (self.smooth(white, 6) + prior)

    def correct(self) -> np.ndarray:
        """Also writes the mask a second time, as real pipelines do."""
        corrected = self.read("prepared") / self.read("bias")
        self.write(
            "mask.nii.gz", ndimage.binary_fill_holes(ndimage.binary_opening(corrected > 150))
        )
        return corrected * self.read("mask")

    @cached_property
    def tissue_maps(self) -> np.ndarray:
        """A Gaussian mixture with one variance, fitted by expectation maximisation."""
        inside = self.read("mask") > 0
        values = self.read("corrected")[inside].astype(self.precision)
        means = np.array([[mean] for mean in TISSUES.values()], self.precision)
        for _ in range(10):
            weights = np.exp(-(((values - means) / 100) ** 2) / 2) + 1e-30
            weights /= weights.sum(axis=0)
            means = (weights * values).sum(axis=1, keepdims=True) / weights.sum(1, keepdims=True)
        maps = np.zeros((len(TISSUES), *SHAPE), self.precision)
        maps[:, inside] = weights
        return maps

    def label(self) -> np.ndarray:
        likeliest = np.argmax([self.read(tissue) for tissue in TISSUES], axis=0)
        return ((likeliest + 1) * self.read("mask")).astype(np.uint8)

    def normalise(self, image: np.ndarray) -> np.ndarray:
        """Give the head a standard centre and spread."""
        points = np.argwhere(self.read("mask"))
        scale = points.std(axis=0) / (np.array(SHAPE) / 6)
        return self.move(image, np.diag(scale), points.mean(axis=0) - scale * SHAPE / 2)

    def path(self, name: str) -> Path:
        return self.out / f"{self.subject}_{name}"

    def read(self, stem: str, suffix: str = ".nii.gz") -> np.ndarray:
        image: Any = nib.load(self.path(stem + suffix))
        return np.asarray(image.dataobj, np.float32)

    def write(self, name: str, value: Any) -> None:
        path = self.path(name)
        if name.endswith(".json"):
            path.write_text(json.dumps(value))
        elif name.endswith(".tsv"):
            np.savetxt(path, value, "%g")
        elif name.endswith(".npz"):
            np.savez(path, value)
        elif name.endswith(".mgz"):
            nib.save(nib.MGHImage(value, AFFINE), path)
        else:
            stored = {"b": np.uint8, "f": np.float32}.get(value.dtype.kind, value.dtype)
            image = nib.Nifti1Image(value.astype(stored), AFFINE)
            image.header["descrip"] = f"smoothing: {self.condition}"
            nib.save(image, path)


if __name__ == "__main__":
    Pipeline(sys.argv[1], Path(sys.argv[2]), sys.argv[3]).run()
