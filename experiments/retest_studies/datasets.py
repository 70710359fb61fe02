"""The studies' data: fetched into the cache, or from a folder that the user names."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from retest.interfaces import InputError
from retest.io.published import CHECKSUMS, download, is_published, matching
from retest.options import option
from retest_studies.verdicts import Study

CONVERTED = (
    "corr_connectomes/dmri_ndmg",
    "corr_connectomes/phenotypes/KKI2009_demographics.csv",
    "reproducibility_matrices/published_means.csv",
)


@dataclass(frozen=True, kw_only=True)
class DataStudy(Study):
    """A study of published data."""

    data: Path | None = option(None, "A folder that `retest fetch` filled; by default, the cache.")

    def sources(self) -> dict[str, Path | str]:
        """The list of checksums stands for the published files; `data` may hold much else."""
        paths = [CHECKSUMS, *filter(None, map(self.converted, CONVERTED))]
        return {path.name: path for path in paths}

    def files(self, pattern: str) -> list[Path]:
        """The published files whose names match a shell pattern, verified, in order of name."""
        if not (names := matching(pattern)):
            raise InputError(f"No published file matches '{pattern}'.")
        folder = self.data or Path(os.environ.get("RETEST_CACHE") or user_cache_path("retest"))
        lacking = [name for name in names if not is_published(name, folder / name)]
        if lacking and self.data:
            path, data_set = folder / lacking[0], lacking[0].partition("/")[0]
            problem = "is not as published: its SHA-256 differs" if path.exists() else "is missing"
            raise InputError(
                f"{path} {problem}. Get it with `retest fetch {data_set} out={folder}`, "
                "or leave out data=."
            )
        download(lacking, folder)
        return [folder / name for name in names]

    def file(self, name: str) -> Path:
        (path,) = self.files(name)
        return path

    def converted(self, name: str) -> Path | None:
        """A file or folder that the origin has only in another format, if `data` holds it."""
        return self.data / name if self.data and (self.data / name).exists() else None
