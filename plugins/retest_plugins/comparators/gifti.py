"""GIFTI surfaces and maps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import ContentComparator, Criteria, Numbers, Part, fields
from retest_plugins.comparators._shared import require_ends
from retest_plugins.comparators._xml import is_history

_TRIANGLES = 1009


@dataclass(frozen=True)
class Gifti(ContentComparator):
    """GIFTI: arrays, their intents and spaces, labels and metadata, however they are encoded."""

    name = "gifti"
    suffixes = (".gii",)
    ignores = "GIFTI's encoding, date, user and history"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        from nibabel import GiftiImage

        image = GiftiImage.from_filename(path)
        labels = [(label.key, label.label, label.rgba) for label in image.labeltable.labels]
        yield fields("metadata", {**_kept(image.meta), "<labels>": labels}, criteria)
        for number, array in enumerate(image.darrays):
            name, space = f"array {number}", array.coordsys
            told = {"<intent>": array.intent, "<spaces>": [space.dataspace, space.xformspace]}
            yield fields(f"{name} metadata", {**_kept(array.meta), **told}, criteria)
            yield Numbers.of(f"{name} affine", space.xform, geometry=True)
            if array.data is not None:
                yield Numbers.of(name, array.data, geometry=array.intent == _TRIANGLES)

    def check(self, path: Path) -> None:
        require_ends(path, b"", b"</GIFTI>", 256)


def _kept(metadata: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in metadata.items() if not is_history(name, value)}
