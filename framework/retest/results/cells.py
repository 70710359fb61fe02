"""Tables and nested figures as people read them."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def cell_text(value: Any) -> str:
    """A cell for display: six decimals, or three digits of a very small number."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(cell_text, value)) + "]"
    if isinstance(value, Integral) or not is_real(value):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if 0 < abs(value) < 1e-4 or abs(value) >= 1e12:
        return f"{value:.3g}"
    return f"{value:.6f}".rstrip("0").rstrip(".")


def rows_of(table: "pd.DataFrame") -> list[list[Any]]:
    """The cells, with None for every kind of missing value."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def as_text(table: "pd.DataFrame") -> str:
    """Aligned columns under a header."""
    rows = [
        [cell_text(cell).replace("\n", " ") for cell in row]
        for row in (table.columns, *rows_of(table))
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Dotted keys. A `name` stands for its parent: {'a': {'name': 'x'}} gives {'a': 'x'}."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix[:-1] if key == "name" and prefix else f"{prefix}{key}"] = value
    return flat


def scalar_figures(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The figures that fit in a cell each; an interval gives two."""
    scalars = {}
    for name, value in flatten(figures).items():
        if name.endswith("interval"):
            scalars[f"{name}_low"], scalars[f"{name}_high"] = value or (None, None)
        elif not isinstance(value, list | tuple):
            scalars[name] = value
    return {
        name: float(value) if value in ("Infinity", "-Infinity") else value
        for name, value in scalars.items()
    }
