"""Which names in files a rule could use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from retest.data.difference import Criteria
from retest.data.parts.kinds import Numbers, Part, Records, leaves
from retest.data.parts.streams import counted
from retest.data.patterns import Listener

SETTINGS = ("ignore_keys", "ignore_lines", "ignore_columns", "row_key", "tolerances")
_MOST_PIECES = 200_000
_LINES_A_BLOCK = 50


@dataclass
class Names:
    """The names met so far, for each setting of a rule. It reads for about a second at most."""

    heard: dict[str, Listener] = field(
        default_factory=lambda: {setting: Listener() for setting in SETTINGS}
    )
    n_pieces: int = 0

    @property
    def is_cut_short(self) -> bool:
        return self.n_pieces >= _MOST_PIECES or any(one.is_full for one in self.heard.values())

    def of(self, setting: str) -> list[str]:
        return list(self.heard[setting].names)

    def read(self, parts: Callable[[Criteria], Iterable[Part]], given: Criteria) -> None:
        """Read a file as `given` would have it read, but leave nothing out."""
        criteria = Criteria(
            ignore_lines=given.ignore_lines,
            ignore_keys=(self.heard["ignore_keys"],),
            ignore_columns=(self.heard["ignore_columns"],) * bool(given.named_columns),
        )
        self.n_pieces += 20 * _LINES_A_BLOCK
        for part in counted(parts(criteria), criteria):
            if isinstance(part, Records) and not (part.named_values or part.geometry):
                self.heard["ignore_lines"].names[part.name] = None
            if isinstance(part, Records) and part.is_table:
                self.heard["row_key"].names.update(self.heard["ignore_columns"].names)
            for name in self._measured(part):
                self.n_pieces += 1 if isinstance(part, Records) else _LINES_A_BLOCK
                if name and not getattr(part, "geometry", False):
                    self.heard["tolerances"].names[name] = None
                if self.n_pieces >= _MOST_PIECES:
                    return

    def _measured(self, part: Part) -> Iterator[str]:
        """Something for each piece that is read: a name that can take a tolerance, or ''."""
        if isinstance(part, Numbers):
            for block in part.even_blocks():
                yield from (part.path(name) for name, _ in leaves(block))
        elif not isinstance(part, Records):
            yield from ("" for _ in part.chunks)
        elif part.named_values:
            yield from (part.path(part.split(line), 1) for line in part.lines)
        else:
            yield from part.columns
            yield from ("" for _ in part.lines)
