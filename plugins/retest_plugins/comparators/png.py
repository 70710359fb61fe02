"""PNG pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retest.interfaces import (
    ContentComparator,
    Criteria,
    DifferenceMap,
    NotUnderstoodError,
    Numbers,
    Part,
    fields,
    open_content,
)
from retest_plugins.comparators._shared import ends, require_ends
from retest_plugins.comparators._views import shrunk

_DEPTH_AND_COLOUR = slice(24, 26)
_LEFT_OUT = ("Software", "interlace", "date:create", "date:modify", "date:timestamp")


@dataclass(frozen=True)
class Png(ContentComparator):
    """PNG: the colour of each pixel, and the texts and settings beside them."""

    name = "png"
    suffixes = (".png",)
    ignores = "PNG's compression, palette, dates and software"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        from PIL import Image, ImageSequence

        self.check(path)
        depth, colour = ends(path, _DEPTH_AND_COLOUR.stop, 1)[0][_DEPTH_AND_COLOUR]
        if depth == 16 and colour:
            raise NotUnderstoodError("Pillow reads only 8 of its 16 bits of colour")
        with open_content(path) as stream, Image.open(stream) as image:
            for frame in ImageSequence.Iterator(image):
                yield Numbers.of("pixels", _pixels(frame))
                left_out = _LEFT_OUT if depth == 16 else (*_LEFT_OUT, "transparency")
                told = {key: value for key, value in frame.info.items() if key not in left_out}
                yield fields("metadata", told, criteria)

    def check(self, path: Path) -> None:
        require_ends(path, b"\x89PNG", b"IEND\xaeB`\x82", 1024)

    def difference_map(self, a: Path, b: Path) -> DifferenceMap | None:
        from PIL import Image

        with open_content(a) as x, open_content(b) as y:
            one, other = (np.atleast_3d(_pixels(Image.open(stream))) for stream in (x, y))
        if one.shape != other.shape:
            return None
        gaps = (np.maximum(one, other) - np.minimum(one, other)).max(axis=2).astype(float)
        return DifferenceMap(("Pixels",), (shrunk(gaps),), (shrunk(one[..., :3].mean(axis=2)),))


def _pixels(image: Any) -> np.ndarray:
    return np.asarray(image if image.mode.startswith("I") else image.convert("RGBA"))
