"""A row of a plan."""

from dataclasses import dataclass

WHOLE = "all"
"""In a plan, the number of files of a subject that runs to its end."""


@dataclass(frozen=True)
class Target:
    """How far to run a subject: to `last_file`, else for `n_files` files, else to the end."""

    subject: str
    n_files: int | None = None
    last_file: str | None = None
