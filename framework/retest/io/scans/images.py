"""Which voxels or vertices count, and in what order."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from retest.data.measurements import Measurements
from retest.data.spaces import Grid
from retest.data.stray_labels import are_whole
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.formats import Formats, load
from retest.io.options import ReadOptions
from retest.io.scans.parts import HEMISPHERE, hemisphere
from retest.utils.text import listing

COMMON, ALL = "common", "all"
_MOST_DISPUTED, _MOST_VARIANCE = 0.01, 0.05
_FEWEST_LEVELS = 20


def in_order_of(model: Array, array: Array) -> Array:
    """The array with its places in the model's order, if it has the same ones."""
    wanted, own = model.places, array.places
    if wanted is None or own is None or not model.space or len(wanted) != len(own):
        return array
    if np.array_equal(wanted, own):
        values = array.values
    else:
        by_own, by_wanted = np.argsort(own), np.argsort(wanted)
        if not np.array_equal(own[by_own], wanted[by_wanted]) or len(np.unique(own)) < len(own):
            return array
        values = array.values[..., by_own[np.argsort(by_wanted)]]
    assert isinstance(model.space, Grid)
    return replace(
        array, values=values, places=wanted, space=replace(model.space, shape=values.shape)
    )


def mask_file(mask: Path | str | None) -> Path | None:
    """The file that mask= names, unless it is a word."""
    return None if mask is None or str(mask) in (COMMON, ALL) else Path(mask)


def masking(mask: Path | str | None) -> Callable[[Array | Graph, str], Array | Graph]:
    """A function that keeps the values of a named image where this mask is not zero.

    For a file of the other hemisphere, it takes the mask's twin.
    """
    if not (path := mask_file(mask)):
        return lambda image, _: image
    masks = {path: _Mask(path)}

    def masked(image: Array | Graph, name: str) -> Array:
        own = path
        if {hemisphere(name), hemisphere(path.name)} == {"lh", "rh"}:
            own = _twin(path)
        if own not in masks:
            masks[own] = _Mask(own)
        return masks[own].applied(image, name)

    return masked


def beside_mask(mask: Path | str | None) -> list[Path]:
    """The other files that masking may open: a header, or the other hemisphere's mask."""
    if not (path := mask_file(mask)) or not path.is_file():
        return []
    others = [*Formats(ReadOptions()).reader(path).companions(path), _twin(path)]
    return [other for other in others if other != path and other.is_file()]


def _twin(path: Path) -> Path:
    """The file of the other hemisphere."""
    swap = str.maketrans("lrLR", "rlRL")
    return path.with_name(HEMISPHERE.sub(lambda side: side[0].translate(swap), path.name))


class _Mask:
    def __init__(self, path: Path) -> None:
        mask, _ = load(path, ReadOptions())
        if not isinstance(mask, Array) or not (inside := np.nan_to_num(mask.values) != 0).any():
            raise InputError(f"{path} is not a mask: it must be an image that is not all 0.")
        self.array, self.inside, self.places = mask, inside, np.flatnonzero(inside)

    def applied(self, image: Array | Graph, name: str) -> Array:
        inside = self.inside.squeeze()
        if not isinstance(image, Array) or image.values.squeeze().shape != inside.shape:
            shape = " × ".join(map(str, inside.shape))
            raise InputError(f"{name} is not {shape} as the mask is. Resample one to the other.")
        image = in_order_of(self.array, image)
        space = image.space or Grid(image.values.shape)
        if not space.agrees_with(self.array.space):
            raise InputError(f"{name} has {space.mismatch} than the mask. Resample one of them.")
        values = image.values.squeeze()[inside]
        return Array(values, space=space.take(self.places), holds="values", notes=image.notes)


def in_common_mask(data: Measurements, options: ReadOptions) -> Measurements:
    """Images without their background. NaN marks it plainly; zeros only if the user says so."""
    values, mask = data.values, str(options.mask or "")
    if mask_file(options.mask):
        if share := _own_masks(values):
            return data.noted(
                f"Inside the mask, {share:.1%} of an image is 0 where another is not, on average. "
                "If those zeros are background, they raise the score: use a narrower mask."
            )
        return data
    if mask == COMMON:
        return _where_all_have_values(data, lambda row: (row != 0) & ~np.isnan(row), "0 or NaN")
    if np.isnan(values.min()) and _nan_is_a_mask(values, options.missing):
        data = _where_all_have_values(data, lambda row: ~np.isnan(row), "NaN")
    if mask != ALL and (share := _own_masks(data.values)):
        raise data.error(
            f"the images are 0 in different places ({share:.1%} of each, on average), as when "
            "each has its own brain mask. The outlines alone would tell the items apart. Give a "
            "common mask as mask=FILE, or keep what is never 0 with mask=common. If the zeros "
            "are measured values, say mask=all."
        )
    return data


def _nan_is_a_mask(values: np.ndarray, missing: str) -> bool:
    """Unless the user would rather fill the gaps, or drop the few images that have them."""
    if missing == "drop_measurements":
        gaps = [np.count_nonzero(np.isnan(row)) for row in values]
        return bool(np.median(gaps) > np.isnan(np.fmax.reduce(values)).sum())
    return missing != "median"


def _where_all_have_values(
    data: Measurements, has_value: Callable[[np.ndarray], np.ndarray], what: str
) -> Measurements:
    inside, sizes = np.ones(data.space.size, bool), []
    for row in data.values:
        sizes.append(np.count_nonzero(own := has_value(row)))
        if sizes[-1] or not np.isnan(row).all():  # An image of NaN alone is missing data.
            inside &= own
    if inside.all():
        return data
    kept, usual = np.flatnonzero(inside), np.median(sizes)
    if len(kept) < usual / 2 or not len(kept):
        smallest = data.where[np.argsort(sizes, kind="stable")[:3]]
        raise data.error(
            f"only {len(kept):,} places have a value in every image, where most images have "
            f"{usual:,.0f}. The smallest are {listing(smallest)}. Check that they are aligned, "
            "or choose the places with mask=FILE."
        )
    return replace(data, values=data.values.take(kept, 1), space=data.space.take(kept)).noted(
        f"Took {what} as outside the mask, and kept the {len(kept):,} of {len(inside):,} places "
        f"that are inside it in every image. Most images have {usual:,.0f}."
    )


def _own_masks(values: np.ndarray) -> float:
    """The mean share of an image that is 0 where another is not, if that is more than chance."""
    filled = np.zeros(values.shape[1], np.int32)
    for row in values:
        filled += row != 0
    disputed = np.flatnonzero((filled > 0) & (filled < len(values)))
    if not len(disputed):
        return 0
    sample = values[:: max(len(values) // 8, 1), filled > 0]
    if are_whole(sample).all():  # Counts and masks are often 0, and about as often 1.
        zeros, ones = np.count_nonzero(sample == 0), np.count_nonzero(abs(sample) == 1)
        if zeros < 10 * ones or len(np.unique(sample)) < _FEWEST_LEVELS:
            return 0
    n_zeros = len(values) - filled[disputed]
    share = float(n_zeros.sum() / len(values) / np.count_nonzero(filled))
    if share > _MOST_DISPUTED:
        return share
    # Even a thin rim can outweigh the rest, if the values are far from 0.
    means = values.take(disputed, 1).sum(axis=0, dtype=float) / filled[disputed]
    from_zeros = (means**2 * filled[disputed] * n_zeros).sum() / len(values) ** 2
    return share if from_zeros > _MOST_VARIANCE * sample.var(axis=0, dtype=float).sum() else 0
