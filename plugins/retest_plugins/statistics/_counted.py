"""The scores of triples without a sort, for many items of few repeats.

Each tile of one triangle of the distance matrix is compared with the within-item distances of its
rows, and then with those of its columns.
"""

from threading import Lock

import numpy as np

from retest.interfaces import Design, Tiles, map_threads

_MOST_REPEATS = 16  # each is a pass over every tile; beyond this, sorting is quicker
_TILE = 768
_CHUNK = 48
_MOST_CLOSE = 0.05  # close calls for each anchor and tile; each is settled alone


def suits_counting(tiles: Tiles, design: Design) -> bool:
    """Whether it beats a sort: there are few repeats, and few ties that rounding hides."""
    if design.sizes.max() > _MOST_REPEATS:
        return False
    band = _Band(tiles, 0, design.members[-1][:_CHUNK])
    others = np.setdiff1d(np.linspace(0, len(design) - 1, _TILE, dtype=int), band.rows)
    if not (tiles.margin and len(others)):
        return True
    band.find_limits()
    tile = tiles.rough(band.rows, others)
    is_close = (band.low[..., None] <= tile) & (tile <= band.high[..., None])
    return bool(is_close.any(axis=2).mean() <= _MOST_CLOSE)


def counted_scores(tiles: Tiles, design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `Triples._scores`."""
    size, lock = len(design), Lock()
    as_anchor, as_repeat = np.zeros(size), np.zeros(size)
    as_other = np.zeros((len(design.members), size))
    bands = [
        _Band(tiles, group, members[start : start + step])
        for group, members in enumerate(design.members)
        for step in [max(1, _TILE // members.shape[1])]
        for start in range(0, len(members), step)
    ]

    def count(anchors: _Band, others: _Band, tile: np.ndarray) -> None:
        wins, losses = anchors.scores(others.rows, tile)
        with lock:  # whole numbers add up the same in any order
            as_anchor[anchors.rows] += wins.sum(axis=0)
            np.add.at(as_repeat, anchors.repeats, wins)
            as_other[anchors.group, others.rows] += losses

    def work(pair: tuple[_Band, _Band]) -> None:
        first, second = pair
        tile = tiles.rough(first.rows, second.rows)
        if first is second:
            tile[design.items[first.rows, None] == design.items[first.rows]] = -np.inf
        else:
            count(second, first, tile.T)
        count(first, second, tile)

    map_threads(_Band.find_limits, bands, "Distances")
    pairs = [(a, b) for place, a in enumerate(bands) for b in bands[place:]]
    map_threads(work, pairs, "Distances")
    return as_anchor, as_repeat, as_other


class _Band:
    """Whole items of one size. Arrays are the repeats of an anchor × the anchors."""

    def __init__(self, tiles: Tiles, group: int, members: np.ndarray) -> None:
        self.tiles, self.group, self.rows = tiles, group, members.ravel()
        shifted = [np.roll(members, gap, axis=1) for gap in range(1, members.shape[1])]
        self.repeats = np.array(shifted, int).reshape(-1, len(self.rows))

    def find_limits(self) -> None:
        """Rough values below `low` are nearer than the repeat, and those above `high` farther."""
        own = np.empty(self.repeats.shape)
        for start in range(0, len(self.rows) if len(own) else 0, _CHUNK):
            some = slice(start, start + _CHUNK)
            columns, places = np.unique_inverse(self.repeats[:, some])
            tile = self.tiles.rough(self.rows[some], columns)
            own[:, some] = tile[np.arange(len(tile)), places]
        margin = self.tiles.margin(self.rows, own) if self.tiles.margin else 0
        self.low, self.high = own - margin, own + margin

    def scores(self, columns: np.ndarray, tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The total score of each anchor with each of its repeats, and of each column."""
        wins, losses = np.zeros(self.repeats.shape), np.zeros(len(columns))
        for turn, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            farther, not_nearer = tile > high[:, None], tile >= low[:, None]
            scores = farther.view(np.uint8) + not_nearer.view(np.uint8)
            if self.tiles.margin and not np.array_equal(farther, not_nearer):
                self._settle(scores, self.repeats[turn], columns)
            wins[turn] = scores.sum(axis=1, dtype=np.uint16)
            losses += scores.sum(axis=0, dtype=np.uint16)
        return wins, losses

    def _settle(self, scores: np.ndarray, repeats: np.ndarray, columns: np.ndarray) -> None:
        """Decide what is too close to call by the exact distances."""
        close = scores == 1
        for row in np.flatnonzero(close.any(axis=1)):
            asked = np.append(repeats[row], columns[close[row]])
            [exact] = self.tiles.exact(self.rows[row : row + 1], asked)
            scores[row, close[row]] = 1 + np.sign(exact[1:] - exact[0])
