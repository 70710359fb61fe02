"""What the terminal shows. Everything passes through here, so that text stays text."""

import os
import sys
from typing import TYPE_CHECKING

from retest.app.secrets import redact
from retest.text import printable

if TYPE_CHECKING:
    from retest.record import Record

MOST_ROWS = 30


def say(text: str = "") -> None:
    try:
        print(printable(redact(text)), flush=True)
    except BrokenPipeError:  # as after `| head`; the report is still to be drawn
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr)


def show(record: "Record", most_rows: int = MOST_ROWS) -> None:
    """The first table, the answer and the notes."""
    from retest.tables import as_text

    for name, table in list(record.tables.items())[:1]:
        say(as_text(table.head(most_rows)))
        if len(table) > most_rows:
            say(f"… and {len(table) - most_rows:,} more rows in {name}.csv")
    say(f"\n{record.summary}")
    for note in record.notes:
        say(f"- {note}")
