"""Measurements from arrays and DataFrames, with their labels in them or apart."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Number
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from retest.data.categories import coded, order_of
from retest.data.checks import checked, without_features
from retest.data.features import is_on_disk, is_sparse, is_text
from retest.data.measurements import Measurements
from retest.data.names import find_column, texts_of
from retest.data.runs import ONE_SESSION
from retest.data.spaces import FeatureSpace, Grid, Names
from retest.errors import InputError
from retest.interfaces import Distance
from retest.io.options import Aggregate, Missing, ReadOptions
from retest.io.reading import read_frame, with_session_facet
from retest.io.request import Request
from retest.io.tables.table import table_of_frame
from retest.utils.text import FRAME, count, listing, suggestion

_ROLES = {
    "items": "item",
    "sessions": "session",
    "strata": "strata",
    "clusters": "cluster",
    "runs": "runs",
}
"""The labels, each with the option that names its column."""
_LISTS = {
    *("exclude", "include", "session_columns", "levels"),
    *("where", "number_sessions", "missing_codes"),
}
_DEFAULTS = {field.name: field.default for field in fields(ReadOptions)}


def as_measurements(
    X: Any,
    items: Any = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    *,
    covariates: Any = (),
    facets: Any = (),
    distance: Distance | None = None,
    categories: bool = False,
    options: Mapping[str, Any] = {},
) -> Measurements:
    """Checked measurements. A DataFrame that holds any of its labels is read as a file is.

    A label is a column's name, or has a value per row; a Series is matched by index. `covariates`
    and `facets` are columns' names, or a table with a row per row. `options` are `ReadOptions`.
    With `categories`, the values are words or codes, and get one codebook.
    """
    given = zip(_ROLES, (items, sessions, strata, clusters, runs), strict=True)
    labels = {role: label for role, label in given if label is not None}
    needs = (distance.takes_distances, distance.takes_text) if distance else (False, False)
    request = Request(Path(FRAME), read_options(options), list(covariates), (), *needs, categories)
    if categories and not request.options.levels and isinstance(X, pd.DataFrame | pd.Series):
        table = pd.DataFrame(X)
        roles = [label for label in labels.values() if isinstance(label, str)]
        order = order_of(table.drop(columns=[*roles, *covariates, *facets], errors="ignore"))
        request.options = replace(request.options, levels=order)
    apart = dict(covariates) if isinstance(covariates, Mapping | pd.DataFrame) else {}
    request.facets = list(facets)
    apart |= dict(facets) if isinstance(facets, Mapping | pd.DataFrame) else {}
    named = {*request.covariates, *request.facets} - apart.keys()
    if not isinstance(X, pd.DataFrame):
        named -= {"session"} & {*request.facets}
    names_covariates, notes = bool(named), []
    if isinstance(X, pd.DataFrame):
        # A label that is also a column would tell the items apart all by itself.
        copies = [*dict.fromkeys(name for own in labels.values() for name in _copies_of(own, X))]
        if has_copies := 0 < len(copies) < X.shape[1]:
            X = X.drop(columns=copies)
            notes.append(f"Left out the columns of X that equal the labels: {listing(copies)}.")
        names_labels = items is None or any(isinstance(label, str) for label in labels.values())
        if (names_labels or names_covariates or has_copies) and _is_like_a_file(X, request):
            return _from_table(X, labels, apart, request).noted(*notes)
    if unused := sorted(options.keys() - {"exclude", "missing", "loose_ids", "levels"}):
        raise InputError(f"{unused[0]}= is for a file, or a DataFrame that holds its labels.")
    if names_covariates:
        raise InputError("Give covariates and facets as a table with a row per measurement.")
    if not isinstance(X, Measurements):
        data = _from_rows(X, labels, apart, request).noted(*notes)
    elif labels or apart:
        raise InputError("Measurements carry their own labels and covariates.")
    else:
        data = replace(X, values=as_values(X.values))
    data = replace(data, precomputed=True) if request.precomputed else data
    data = without_features(data.noted(*request.notes), request.patterns)
    if categories:
        data = coded(data, request.options.levels)
    return checked(data, request.options.missing)


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """As Python passes them, a list of names may be one name, and a name may be a number."""
    options = dict(given)
    for key, value in given.items():
        if key not in _DEFAULTS:
            raise TypeError(f"There is no argument '{key}'.{suggestion(key, _DEFAULTS)}")
        if key in _LISTS:
            options[key] = tuple(texts_of([value] if np.isscalar(value) else value))
        if key == "number_sessions" and isinstance(value, bool):
            options[key] = ("true",) if value else ()
        if key == "aggregate" and value not in (None, *get_args(Aggregate)):
            raise InputError(f"aggregate must be one of {listing(get_args(Aggregate))}.")
        if key == "totals" and value not in (None, "drop", "keep"):
            raise InputError(f"totals must be 'drop' or 'keep', not {value!r}.")
        if key == "missing" and value not in get_args(Missing):
            raise InputError(f"missing must be one of {listing(get_args(Missing))}, not {value!r}.")
    return ReadOptions(**options)


def _copies_of(given: Any, table: pd.DataFrame) -> list[Any]:
    """The columns that hold these labels row for row, as after `table["id"].to_numpy()`."""
    if isinstance(given, pd.Series) and given.name in table and given.equals(table[given.name]):
        return [given.name]
    labels = np.asarray(given, dtype=object)
    if labels.shape != (len(table),) or table.empty or pd.isna(labels).any():
        return []
    texts = labels.astype(str)
    firsts = table.iloc[:1].to_numpy(object)[0].astype(str)
    return [
        table.columns[column]
        for column in np.flatnonzero(firsts == texts[0])
        if np.array_equal(table.iloc[:, column].to_numpy(object).astype(str), texts)
    ]


def _is_like_a_file(X: pd.DataFrame, request: Request) -> bool:
    """It is not if its values are sparse, objects such as sets, or distances with no row names."""
    n_sparse = sum(n for kind, n in Counter(X.dtypes).items() if isinstance(kind, pd.SparseDtype))
    if X.empty or n_sparse >= X.shape[1] / 2:
        return False
    if request.precomputed and X.dtypes.iloc[0].kind in "iuf" and X.shape[1] > len(X):
        return False
    objects = X.iloc[:1].select_dtypes(object).to_numpy().flat
    return all(map(pd.api.types.is_scalar, objects)) or any(kind.kind == "f" for kind in X.dtypes)


def _from_table(
    X: pd.DataFrame, labels: dict[str, Any], covariates: dict[str, Any], request: Request
) -> Measurements:
    """What is given apart joins the table as columns."""
    X = X.copy(deep=False)
    columns: dict[str, Any] = {}
    for name, values in covariates.items():
        X[name] = _per_row(name, values, len(X), X.index)
    for role, label in labels.items():
        if getattr(request.options, _ROLES[role]):
            raise InputError(f"{_ROLES[role]}= and `{role}` are the same. Give only one.")
        columns[role] = label if isinstance(label, str) else f"({role})"
        if not isinstance(label, str):
            X[columns[role]] = _as_labels(role, label, len(X), X.index)
    request.options = replace(request.options, **{_ROLES[r]: name for r, name in columns.items()})
    data = read_frame(X, request)
    whole: dict[str, Any] = {  # Whole numbers stay so, for results to be joined on them.
        role: np.array(list(map(int, getattr(data, role))))
        for role, name in columns.items()
        if name in X and not request.options.pattern and _are_integers(X[name].to_numpy())
        if role not in ("sessions", "runs") or ONE_SESSION not in data.notes
    }
    return replace(data, **whole)


def _from_rows(
    X: Any, labels: dict[str, Any], covariates: dict[str, Any], request: Request
) -> Measurements:
    """Every column of X is a feature, unless it is named as a label or excluded."""
    if "items" not in labels:
        raise InputError("Give `items`: the item, such as the subject, of each measurement.")
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    space: FeatureSpace = Grid(getattr(X, "shape", ())[1:], first=0)
    if isinstance(X, pd.DataFrame):
        names = [str(name) for name in X.columns]
        left_out = request.excluded(names, wildcards=True)
        for role in [role for role, label in labels.items() if isinstance(label, str)]:
            column = names.index(find_column(names, labels[role], "X"))
            labels[role], left_out[column] = X.iloc[:, column], True
        X = X.loc[:, ~left_out] if left_out.any() else X
        space = Names(np.array(names, object)[~left_out])
    values = _as_categories(X) if request.categories else as_values(X)
    size = values.shape[0]
    about: dict[str, Any] = {role: _as_labels(role, labels[role], size, index) for role in labels}
    origins = None if index is None else np.array([f"row {key}" for key in index], object)
    typed = {}
    for name, given in covariates.items():
        if name in request.facets:
            typed[name] = texts_of(_as_labels(name, given, size, index))
            continue
        column = pd.DataFrame({name: _per_row(name, given, size, index)})
        typed[name] = table_of_frame(request.path, column).covariate(0, np.arange(size))
    data = Measurements(values, **about, origins=origins, covariates=typed, space=space)
    return with_session_facet(replace(data, facets=tuple(request.facets)))


def as_values(X: Any) -> Any:
    """Numbers with a row per measurement, dense or CSR; or a string or object for each."""
    if is_on_disk(X):
        return X
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        X = _table_values(X.infer_objects())
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = csr_array(X.reshape(X.shape[0], -1), dtype=float, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
    else:
        try:
            X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
            one_each = is_text(X) and X.ndim and X.size == len(X)
            if one_each and not any(x is None or isinstance(x, Number) for x in X.flat):
                return X.ravel().astype(object)
            if X.dtype.kind in "cmM" or not X.ndim:
                raise ValueError(f"it is {X.dtype} with the shape {X.shape}")
            precision = np.float32 if X.dtype == np.float32 else float
            X = np.ascontiguousarray(X, precision).reshape(len(X), int(np.prod(X.shape[1:])))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"X must be real numbers, in a row of equal length per measurement: {error}"
            ) from None
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} measurements of {X.shape[1]} features.")
    return X


def _as_categories(X: Any) -> Any:
    if is_sparse(X) or np.ma.isMaskedArray(X):
        return as_values(X)
    cells = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    if cells.dtype.kind not in "USO" or not cells.size or not cells.ndim:
        return as_values(X)
    return cells.astype(object).reshape(len(cells), -1)


def _table_values(table: pd.DataFrame) -> Any:
    kinds = set(table.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return table.sparse.to_coo()
    if all(kind.kind in "biuf" for kind in kinds):
        return table.to_numpy(float, na_value=np.nan)
    if table.shape[1] == 1:
        return table.to_numpy(object)
    others = [name for name, kind in table.dtypes.items() if kind.kind not in "biuf"]
    raise InputError(f"These columns of X are not numbers: {listing(others)}. Exclude them.")


def _per_row(role: str, given: Any, size: int, index: pd.Index | None) -> np.ndarray:
    if isinstance(given, pd.Series) and index is not None and not given.index.equals(index):
        given = _in_order_of(index, given, role)
    if isinstance(given, str):
        raise InputError(f"`{role}` needs a label per measurement, not the one text '{given}'.")
    if isinstance(given, list | tuple) and given and isinstance(given[0], tuple):
        given = pd.Series(given)  # a tuple, such as (site, subject), is one label
    labels = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != (size,):
        raise InputError(
            f"X has {count(size, 'measurement')} (rows), but `{role}` has the shape "
            f"{labels.shape}. Give one label per row, or transpose X."
        )
    return labels


def _as_labels(role: str, given: Any, size: int, index: pd.Index | None) -> np.ndarray:
    labels = _per_row(role, given, size, index)
    if (gaps := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(f"`{role}` is missing in the rows {listing(gaps)}. Label or remove them.")
    if labels.dtype != object:
        return labels
    return labels.astype(np.int64) if _are_integers(labels) else np.array(list(map(str, labels)))


def _are_integers(labels: np.ndarray) -> bool:
    return pd.api.types.infer_dtype(labels) == "integer" and np.abs(labels).max() < 2**63


def _in_order_of(index: pd.Index, labels: pd.Series, role: str) -> pd.Series:
    if not (labels.index.is_unique and index.isin(labels.index).all()):
        return labels
    counting = pd.RangeIndex(len(index))
    if len(labels) == len(index) and (index.equals(counting) or labels.index.equals(counting)):
        raise InputError(
            f"X and `{role}` have the same row numbers in different orders. Pass "
            f"`{role}.loc[X.index]` to match them by index, or `{role}.to_numpy()` by position."
        )
    return labels.loc[index]
