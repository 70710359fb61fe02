"""Which jobs of a sweep have headline figures that can be compared, and their ranges."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from retest.results.cells import cell_text, is_real
from retest.utils.text import count

# For results that state no `scale`: the options that change what a figure means.
_MEANING = ("statistic", "distance", "measure")
_IN_THE_INPUTS_UNITS = ("rmse",)
_MOST_RANGES = 4

Row = Mapping[str, Any]


class Scale(TypedDict):
    """Jobs that may share a range, or an axis."""

    figure: str
    """The column that holds their headline."""
    name: str
    rows: list[int]


def scales(varied: Sequence[Row], figures: Sequence[Row]) -> list[Scale]:
    """Group the jobs, given each one's swept settings and its figures."""
    groups: dict[tuple[str, str], list[int]] = {}
    for row, (settings, found) in enumerate(zip(varied, figures, strict=True)):
        headline = next((n for n, v in found.items() if v is None or is_real(v)), None)
        if headline and is_real(found[headline]):
            scale = found.get("scale") or _presumed_scale(headline, settings)
            groups.setdefault((headline, str(scale)), []).append(row)
    everyone = _shared([varied[row] for rows in groups.values() for row in rows])
    found_scales = []
    for (headline, _), rows in groups.items():
        shared = _shared([varied[row] for row in rows])
        own = " ".join(f"{k}={cell_text(v)}" for k, v in shared.items() if k not in everyone)
        name = f"{headline} with {own}" if own else headline
        column = f"result.{headline}" if headline in varied[rows[0]] else headline
        found_scales.append(Scale(figure=column, name=name, rows=rows))
    return found_scales


def ranges(found: Sequence[Scale], rows: Sequence[Row]) -> list[str]:
    """Sentences on the spread within each scale. They name no job, as nothing was tested."""
    sentences = []
    if len(found) > 1:
        sentences.append(f"Their figures are on {len(found):,} scales; compare only within one.")
    several = [scale for scale in found if len(scale["rows"]) > 1]
    varies = False
    for scale in several if len(several) <= _MOST_RANGES else []:
        values = [rows[row][scale["figure"]] for row in scale["rows"]]
        low, high = cell_text(min(values)), cell_text(max(values))
        spread = f"is {low} in all" if low == high else f"runs from {low} to {high} over"
        sentences.append(f"The {scale['name']} {spread} {count(len(values), 'job')}.")
        varies |= low != high
    if varies:
        sentences.append("A sweep does not test whether one job is better than another.")
    return sentences


def _presumed_scale(headline: str, settings: Row) -> list[Any]:
    heads = (*_MEANING, "input") if headline in _IN_THE_INPUTS_UNITS else _MEANING
    return [value for key, value in settings.items() if key.partition(".")[0] in heads]


def _shared(settings: Sequence[Row]) -> dict[str, Any]:
    first = settings[0] if settings else {}
    return {k: v for k, v in first.items() if v is not None and all(s[k] == v for s in settings)}
