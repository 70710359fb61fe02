"""The conformance check for extractors."""

import numpy as np

from retest.interfaces import Denoising, Extractor
from retest.registry import check_class
from retest.testing._measurements import agree, require


def check_extractor(extractor: Extractor) -> None:
    """Raise AssertionError unless the extractor gives finite values in the shape that it declares,
    is repeatable, leaves its input alone, ignores the order of the regions and heeds denoising."""
    check_class(type(extractor))
    rng = np.random.default_rng(0)
    series, confounds = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 5)), rng.normal(size=(80, 1))

    def features(scan: np.ndarray) -> np.ndarray:
        cleaned = extractor.clean(given := scan.copy(), confounds, Denoising(detrend=True))
        found = np.asarray(extractor(piece := cleaned.copy()))
        untouched = np.array_equal(given, scan) and np.array_equal(piece, cleaned)
        require(untouched, extractor, "changes its input")
        return found

    found, shape = features(series), (5,) if extractor.gives == "regions" else (5, 5)
    fault = f"must give the shape {shape} for 5 regions, as gives = '{extractor.gives}'"
    require(found.shape == shape, extractor, fault)
    used = np.ones(5, bool) if found.ndim == 1 else ~np.eye(5, dtype=bool)
    require(np.isfinite(found[used]).all(), extractor, "gives values that are not finite")
    if extractor.gives == "edges":
        require(agree(found, found.T), extractor, "is not symmetric: set gives = 'directed_edges'")
    require(agree(features(series), found), extractor, "gives other values when called again")
    order = rng.permutation(5)
    reordered = found[np.ix_(*[order] * found.ndim)]
    fault = "depends on the order of the regions"
    require(agree(features(series[:, order])[used], reordered[used]), extractor, fault)
    disturbed = series + np.outer(np.arange(80), order) / 10 + confounds * order
    fault = "does not remove the trend and confounds that it is asked to"
    require(agree(features(disturbed)[used], found[used]), extractor, fault)
