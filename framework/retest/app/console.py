"""What the terminal shows. Everything passes through here, so that text stays text."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from retest.app.secrets import redact
from retest.utils.text import printable

if TYPE_CHECKING:
    from retest.results.record import Record

MOST_ROWS = 30


def say(text: str = "") -> None:
    with suppress(BrokenPipeError):  # as after `| head`; the report is still to be drawn
        _write(text, sys.stdout)


def warn(text: str) -> None:
    with suppress(OSError):  # the exit status still tells
        _write(text, sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    try:
        print(printable(redact(text)), file=stream, flush=True)
    except OSError:
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def show(record: "Record", most_rows: int = MOST_ROWS) -> None:
    """The first table, the answer and the notes."""
    from retest.results.cells import as_text

    for name, table in list(record.tables.items())[:1]:
        say(as_text(table.head(most_rows)))
        if len(table) > most_rows:
            say(f"… and {len(table) - most_rows:,} more rows in {name}.csv")
    say(f"\n{record.summary}")
    for note in record.notes:
        say(f"- {note}")
