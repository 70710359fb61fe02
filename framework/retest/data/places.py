"""Saying where a measurement came from."""

from collections.abc import Iterator
from contextlib import contextmanager

from retest.data.measurements import Measurements
from retest.errors import InputError


class MeasurementError(ValueError):
    """A distance or a transform cannot take one row. The caller adds where that row came from."""

    def __init__(self, row: int, problem: str, column: int | None = None) -> None:
        super().__init__(f"Row {row} {problem}")
        self.row, self.problem, self.column = int(row), problem, column


def place(data: Measurements, row: int, column: int | None = None) -> str:
    """Where a measurement, or one of its features, came from."""
    origin = f"row {row}" if data.origins is None else data.origins[row]
    where = f"{origin} (item '{data.items[row]}')"
    if column is None:
        return where
    name = column if data.feature_names is None else f"'{data.feature_names[column]}'"
    return f"{where}, feature {name}"


@contextmanager
def locating(data: Measurements) -> Iterator[None]:
    """Turn a `MeasurementError` into a message that names the measurement."""
    try:
        yield
    except MeasurementError as error:
        where = place(data, error.row, error.column)
        raise InputError(f"The measurement at {where} {error.problem}") from None
