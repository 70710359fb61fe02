"""What the tasks that read measurements share."""

from dataclasses import dataclass
from pathlib import Path

from retest import io
from retest.interfaces import Distance, Measurements, Task


@dataclass(frozen=True, kw_only=True)
class ReadingTask(io.ReadOptions, Task):
    """A task with `item=`, `session=` and every other option for reading its inputs."""

    headings = {"Reading the input": io.ReadOptions}

    def read(self, path: Path, distance: Distance) -> Measurements:
        """An input, in the form that this distance takes."""
        return io.read_measurements(
            path, self, precomputed=distance.takes_distances, strings=distance.takes_text
        )

    def sources(self) -> dict[str, Path | str]:
        """Of a folder of measurements, only the files that are read: the rest may be terabytes."""
        folders = filter(Path.is_dir, self.inputs)
        read = {str(path): io.folder_hash(path, io.files_read(path, self)) for path in folders}
        return super().sources() | read
