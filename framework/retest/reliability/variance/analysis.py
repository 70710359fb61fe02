"""`retest.variance`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from retest.data.checks import checked_design
from retest.data.design import Design, encode
from retest.data.features import is_text
from retest.data.measurements import Measurements
from retest.errors import InputError, NotApplicableError
from retest.inference.discoveries import fdr_adjusted
from retest.io.from_python import as_measurements
from retest.io.maps import feature_maps
from retest.reliability.covariates.columns import (
    as_covariates,
    numeric,
    with_covariates,
    with_groups_as_text,
)
from retest.reliability.inputs import require_level
from retest.reliability.variance.estimation import FEWEST_APART, Estimates, estimate
from retest.reliability.variance.likelihood import Likelihood, column_basis
from retest.reliability.variance.terms import (
    ITEM,
    Model,
    beside_fixed,
    build_model,
    is_same,
    joined,
    nesting,
    spelled_out,
)
from retest.reliability.variance.uncertainty import FEWEST_UNITS
from retest.results.variance import VarianceResult
from retest.utils.text import count, listing

_SESSION, _RUN = "session", "run"
_MAPS = {
    "icc": "icc",
    "icc_low": "low",
    "icc_high": "high",
    "icc_pvalue": "pvalue",
    "icc_pvalue_fdr": "pvalue_fdr",
    "sem": "sem",
}


def variance(
    X: Any,
    items: Any = None,
    *,
    facets: Any = None,
    covariates: Any = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    confidence_level: float = 0.95,
    **options: Any,
) -> VarianceResult:
    """Split each feature's variance into the item, the facets, their interactions and the rest.

    Parameters
    ----------
    X, items, sessions, clusters, runs, options
        As for `score`. Without `facets`, the sessions and the runs inside them are the facets.
    facets : names of X's columns, or a table with a row per measurement
        How repeats differ, such as their session, run or rater. These are random effects, crossed
        unless nested: 'session/run' is runs inside sessions, and in a table it names the runs.
    covariates : names of X's columns, or a table with a row per measurement
        Fixed effects, whose variance counts as neither signal nor error. Text makes groups. A
        facet that is named here too has fixed shifts, and its interactions stay random.
    strata : a column's name, or a label per measurement
        One more covariate, of groups.

    Returns
    -------
    VarianceResult
        With `components` and `features`, a row per feature; `whole` and `coefficients` for all
        features together; `decide()` for other numbers of levels; and `maps`.

    Examples
    --------
    >>> found = variance([1, 2, 4, 5, 8, 9], list("aabbcc"))
    >>> found.components.round(2).to_dict("records")
    [{'item': 12.08, 'residual': 0.5}]
    """
    require_level(confidence_level)
    facets, covariates = _as_facets(facets), as_covariates(covariates)
    parents = nesting(spelled_out(facets, items))
    both = parents.keys() & set(covariates)
    if both and any(isinstance(given, Mapping) for given in (facets, covariates)):
        raise InputError(f"{listing(both)} names a facet and a covariate. Rename the covariate.")
    if isinstance(facets, Mapping):
        own = {text.rpartition("/")[2].strip(): labels for text, labels in facets.items()}
        if lacking := parents.keys() - own.keys():
            raise InputError(f"The table of facets has no column {listing(lacking)}.")
        facets = own
    labels = items, sessions, strata, clusters, runs
    if isinstance(X, Measurements):
        apart = [given if isinstance(given, Mapping) else () for given in (covariates, facets)]
        data = as_measurements(X, *labels, covariates=apart[0], facets=apart[1], options=options)
    else:
        wanted = facets if isinstance(facets, Mapping) else list(parents)
        X = with_groups_as_text(X, covariates)
        data = as_measurements(X, *labels, covariates=covariates, facets=wanted, options=options)
    if data.precomputed or data.levels is not None or is_text(data.values):
        raise NotApplicableError(
            "Variance components need numbers, not distances or text. For categories, score them "
            "with the statistic 'cohen_kappa', 'fleiss_kappa' or 'krippendorff_alpha'."
        )
    data = with_covariates(data, list(covariates), options.get("missing", "stop"))
    design = checked_design(data)
    fixed = _fixed_effects(data, list(covariates))
    model = beside_fixed(_model(data, design, parents), fixed)
    likelihood = Likelihood(model, fixed, design.units)
    found = estimate(data.values, likelihood, design, confidence_level)
    adjusted_for = (*covariates, *(["strata"] if data.strata is not None else []))
    return _result(data, design, model, found, adjusted_for, confidence_level)


def _as_facets(given: Any) -> list[str] | dict[str, Any]:
    if given is None or isinstance(given, str):
        return [given] if given else []
    if isinstance(given, pd.Series) and given.name is not None:
        given = given.to_frame()
    if isinstance(given, Mapping | pd.DataFrame):
        return {str(name): column for name, column in given.items()}
    if not (np.iterable(given) and all(isinstance(name, str) for name in given)):
        raise InputError("Give `facets` as names of columns, or as a DataFrame or a dict of them.")
    return list(given)


def _model(data: Measurements, design: Design, parents: dict[str, set[str]]) -> Model:
    """Sessions that no facet stands for become one, or their runs would pass for retests."""
    columns = {_SESSION: data.sessions, _RUN: data.runs, **data.covariates}
    if absent := [name for name in parents if columns.get(name) is None]:
        raise InputError(f"The measurements have no {listing(absent)}. Read them with that facet.")
    items, labels = design.items, {name: encode(columns[name])[0] for name in parents}
    if design.sessions is None:
        return build_model(items, labels, parents)
    visits = joined(items, design.sessions)
    firsts = np.unique(visits, return_index=True)[1]
    has_runs, are_shared = len(firsts) < len(visits), design.take(firsts).is_seen_together
    subsets = (
        own for size in range(len(labels)) for own in combinations(labels.values(), size + 1)
    )
    if any(is_same(joined(items, *own), visits) for own in subsets):
        return build_model(items, labels, parents)
    if _SESSION in parents or not (has_runs or (are_shared and not parents)):
        note = "The sessions are not a facet here, so any shift between them is in the residual."
        return build_model(items, labels, parents, [] if _SESSION in parents else [note])
    added, labels[_SESSION] = {_SESSION: set() if are_shared else {ITEM}}, design.sessions
    if has_runs and data.runs is not None and not parents:
        added[_RUN], labels[_RUN] = {_SESSION, *added[_SESSION]}, encode(data.runs)[0]
    note = f"Took {'/'.join(added)} as a facet; facets= names others."
    return build_model(items, labels, added | parents, [note])


def _fixed_effects(data: Measurements, names: list[str]) -> np.ndarray:
    if data.strata is not None:
        names = [*names, "(strata)"]
        data = replace(data, covariates={**data.covariates, names[-1]: data.strata.astype(str)})
    mean = np.ones((len(data.items), 1))
    columns = numeric(data, names) * np.sqrt(len(mean)) if names else mean[:, :0]
    return column_basis(np.hstack([mean, columns]))[0]


def _result(
    data: Measurements,
    design: Design,
    model: Model,
    found: Estimates,
    adjusted_for: tuple[str, ...],
    level: float,
) -> VarianceResult:
    if found.whole is None:
        beyond = " beyond what the covariates explain" if adjusted_for else ""
        raise NotApplicableError(f"No feature varies{beyond}, so there is no variance to split.")
    index = pd.RangeIndex(data.space.size, name="feature")
    if data.space.is_named:
        index = pd.Index(data.feature_names, name="feature")
    components = pd.DataFrame(found.components.T, index, model.names)[model.names_in_order]
    renamed = {"icc_low": "low", "icc_high": "high"}
    features = pd.DataFrame(found.columns, index).rename(columns=renamed)
    features["pvalue_fdr"] = fdr_adjusted(features.pop("guarded_pvalue").to_numpy())
    maps = {name: features[column] for name, column in _MAPS.items()}
    if model.n_shared:
        maps |= {
            f"consistency{end}": features[f"consistency{end}"] for end in ("", "_low", "_high")
        }
    maps["generalizability"] = features["generalizability"]
    maps |= {f"variance_{name}": column for name, column in components.items()}
    return VarianceResult(
        components=components,
        features=features,
        levels=dict(model.levels),
        covariates=adjusted_for,
        n_items=design.n_items,
        n_measurements=len(design),
        n_clusters=None if design.clusters is None else int(design.clusters.max()) + 1,
        confidence_level=level,
        notes=(*data.notes, *model.notes, *_notes(data, design, found)),
        maps=feature_maps(data.space, maps),
        uncertainty=found.whole,
    )


def _notes(data: Measurements, design: Design, found: Estimates) -> list[str]:
    def named(features: np.ndarray) -> str:
        names = listing(data.space.names_of(features[:10]), total=len(features))
        return f"{count(len(features), 'feature')}: {names}"

    notes, varies = [], found.variances > 0
    if not varies.all():
        notes.append(f"There is no variance to split in {named(np.flatnonzero(~varies))}.")
    if design.units.max() + 1 < FEWEST_UNITS:
        notes.append(f"Intervals and tests need at least {FEWEST_UNITS} unrelated items.")
    elif len(lacking := np.flatnonzero(varies & np.isnan(found.columns["icc_low"]))):
        notes.append(
            f"There is no interval for {named(lacking)}. One needs repeats that disagree and, "
            f"where most values are tied, at least {FEWEST_APART} items that have another value."
        )
    largest = int(found.variances.argmax())
    share = found.variances[largest] / found.variances.sum()
    if varies.sum() > 1 and share > max(0.5, min(0.9, 2 / varies.sum())):
        notes.append(
            f"'{data.space.names_of([largest])[0]}' holds {share:.0%} of all the variance, so the "
            "whole measurement is mostly that feature. If units differ, go by each feature's row."
        )
    return notes
