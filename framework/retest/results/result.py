"""What every result of the Python API can do."""

from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING

from retest.results.record import Record

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(ABC):
    """Base of the frozen result dataclasses."""

    @abstractmethod
    def to_record(self) -> Record:
        """The result in the form in which it is saved and drawn."""

    def to_frame(self) -> "pd.DataFrame":
        """The main table."""
        return next(iter(self.to_record().tables.values()))

    def plot(self, panel: str | None = None) -> "Figure":
        """A figure of the report, by name; by default the first."""
        from retest.results.plots import plot

        return plot(self.to_record(), panel)

    def __str__(self) -> str:
        return self.to_record().summary

    def _repr_html_(self) -> str:
        record = self.to_record()
        table = self.to_frame().to_html(index=False, max_rows=30, na_rep="")
        notes = "".join(f"<li>{escape(note)}</li>" for note in record.notes)
        # These classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(record.summary)}</p>{table}<ul>{notes}</ul></div>"
        )
