"""What the tasks that read measurements share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retest import io
from retest.interfaces import Distance, Measurements, Statistic, Task


@dataclass(frozen=True, kw_only=True)
class ReadingTask(io.ReadOptions, Task):
    """A task with `item=`, `session=` and every other option for reading its inputs."""

    headings = {"Reading the input": io.ReadOptions}

    def read(
        self,
        path: Path,
        distance: Distance | None = None,
        statistic: Statistic | None = None,
        *,
        covariates: Sequence[str] = (),
        categorical: Sequence[str] = (),
        facets: Sequence[str] = (),
    ) -> Measurements:
        """An input with these further columns, in the form that the distance and statistic take."""
        return io.read_measurements(
            path,
            self,
            covariates=covariates,
            categorical=categorical,
            facets=facets,
            precomputed=bool(distance and distance.takes_distances),
            strings=bool(distance and distance.takes_text),
            categories=getattr(statistic, "takes_categories", False),
        )

    def sources(self) -> dict[str, Path | str]:
        """Of a folder of measurements, only the files that are read: the rest may be terabytes."""
        folders = filter(Path.is_dir, self.inputs)
        read = {str(path): io.folder_hash(path, self._files(path)) for path in folders}
        return super().sources() | read

    def groups(self) -> list[str]:
        """The values of `by=`, each of which is a job."""
        given = getattr(self, "distance", ())
        precomputed = any(
            d.takes_distances for d in (given if isinstance(given, tuple) else [given])
        )
        return [group for path in self.inputs for group in io.groups_of(path, self, precomputed)]

    def _files(self, folder: Path) -> list[str]:
        if self.aggregate:
            return sorted(io.trial_folder(folder, self).files())
        return io.files_read(folder, self)
