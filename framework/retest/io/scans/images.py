"""Keeping images in one space, and masking them."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

import numpy as np

from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.formats import load
from retest.io.options import ReadOptions


def same_space(a: np.ndarray | None, b: np.ndarray | None) -> bool:
    """Whether two affines agree to a thousandth of a millimetre, where both are known."""
    return a is None or b is None or np.allclose(a, b, rtol=0, atol=1e-3)


def usual_affine(arrays: Iterable[Array]) -> np.ndarray | None:
    groups: dict[Hashable, list[np.ndarray]] = {}
    for array in arrays:
        if array.affine is not None:
            groups.setdefault(tuple(array.affine.round(2).flat), []).append(array.affine)
    return max(groups.values(), key=len)[0] if groups else None


def masking(path: Path | None) -> Callable[[Array | Graph, str], Array | Graph]:
    """A function that keeps the values of a named image where this mask is not zero."""
    if path is None:
        return lambda image, _: image
    mask, _ = load(Path(path), ReadOptions())
    if not isinstance(mask, Array) or not (inside := np.nan_to_num(mask.values) != 0).any():
        raise InputError(
            f"{path} is not a mask: it must be an image with some voxels that are not 0."
        )
    affine = mask.affine

    def masked(image: Array | Graph, name: str) -> Array:
        if not isinstance(image, Array) or image.values.shape != inside.shape:
            shape = " × ".join(map(str, inside.shape))
            raise InputError(f"{name} is not {shape} as the mask is. Resample one to the other.")
        if not same_space(image.affine, affine):
            raise InputError(f"{name} has another affine than the mask. Resample one to the other.")
        return Array(image.values[inside], affine=image.affine)

    return masked
