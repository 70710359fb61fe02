"""The conformance check for writers."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from retest.interfaces import Edges, FeatureSpace, Grid, Names, Voxels, Writer
from retest.registry import check_class
from retest.testing._measurements import require


def check_writer(writer: Writer, spaces: Sequence[FeatureSpace] = ()) -> None:
    """Raise AssertionError unless the writer saves one repeatable file that holds every value in
    its place, takes NaN and leaves its input alone. Give `spaces` if it takes no built-in one."""
    check_class(type(writer))
    taken = [space for space in spaces or _examples() if writer.suffix(space)]
    require(taken, writer, "takes none of these spaces: give one that it takes as spaces=[...]")
    require(pickle.loads(pickle.dumps(writer)) == writer, writer, "cannot be sent to a worker")
    for whole in taken:
        require(str(writer.suffix(whole))[0] == ".", writer, "needs a suffix that starts with '.'")
        space = whole.take(np.arange(1, whole.size))
        values = np.linspace(-1, 1, space.size)
        saved = _saved(writer, space, values)
        require(_saved(writer, space, values) == saved, writer, "writes other bytes the next time")
        for feature in {0, space.size // 2, space.size - 1}:
            gappy = np.where(np.arange(space.size) == feature, np.nan, values)
            require(_saved(writer, space, gappy) != saved, writer, "loses a feature's value")
        moved = _saved(writer, whole.take(np.arange(space.size)), values)
        require(moved != saved, writer, "ignores which places are features: use space.unflatten")


def _saved(writer: Writer, space: FeatureSpace, values: np.ndarray) -> bytes:
    with TemporaryDirectory() as folder:
        path, given = Path(folder, f"map{writer.suffix(space)}"), values.copy()
        writer.write(path, space, {"map": given})
        require(np.array_equal(given, values, equal_nan=True), writer, "changes its input")
        require(list(Path(folder).iterdir()) == [path], writer, "must write its path, and no other")
        return path.read_bytes()


def _examples() -> list[FeatureSpace]:
    from nibabel.nifti1 import Nifti1Image

    image = Nifti1Image(np.zeros((2, 3, 4)), np.eye(4))
    return [
        Names(["a", "b", "c", "d"]),
        Edges(["a", "b", "c", "d"], np.arange(4)),
        Grid((2, 3)),
        Voxels(image.shape, np.eye(4), image.header, Nifti1Image),
    ]
