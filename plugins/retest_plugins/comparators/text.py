"""Text."""

from dataclasses import dataclass

from retest_plugins.comparators.bytes import Bytes


@dataclass(frozen=True)
class Text(Bytes):
    """Text, line by line and word by word. A table with tabs and a header is read as a table.

    With a tolerance, the spaces that pad words do not count.
    """

    name = "text"
    suffixes = (
        *(".txt", ".ssv", ".dat", ".log", ".out", ".stats", ".1d", ".par"),
        *(".rms", ".bval", ".bvec", ".xfm", ".lta", ".tfm", ".mtx"),
    )
    ignores = "dates, hosts, versions and command lines in the comments and headings of text"
