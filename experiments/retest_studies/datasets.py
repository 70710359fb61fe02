"""The studies' data: from the public origin, or from a folder that the user names.

Either way, a file must have the SHA-256 that `checksums.txt` (`sha256sum` format) gives it.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files as resources
from pathlib import Path

from retest.interfaces import InputError, progress
from retest.io import content_hash
from retest.options import option
from retest_studies.verdicts import Study

HOST = "https://raw.githubusercontent.com"

_NDMG = "neurodata/ndmg-paper/d01f6b5256e371c682111ebc5208ef666012fd38"
_BARGHI = (
    "big-data-lab-team/paper-reproducibility-collaborative-filtering"
    "/2fdcc064eeffe66a1a8b0628a00c0fcda9f39170/data/Utility_Matrix"
)
# How a name starts here, and how it starts at the origin: repository, commit and path.
ORIGINS = {
    "corr_connectomes/dmri_native/BNU1/": f"{_NDMG}/data/graphs/native_graphs_BNU1/",
    "corr_connectomes/dmri_native/KKI2009/": f"{_NDMG}/data/graphs/native_graphs_KKI/",
    "corr_connectomes/fmri_cpac/BNU1/": f"{_NDMG}/data/graphs/cpac_graphs_BNU1/",
    "corr_connectomes/fmri_cpac/KKI2009/": f"{_NDMG}/data/graphs/cpac_graphs_KKI/",
    "corr_connectomes/phenotypes/": (
        "NeuroDataDesign/j1c/5c5f2fe613e933d85a7232abf17c4acef3bb6725/data/raw/BNU1/"
    ),
    "corr_connectomes/reference/": f"{_NDMG}/",
    "kirby21_mricloud/": (
        "neuroconductor/kirby21.mricloud/b42e369d6e8f2500186a0a061a3423e28f7ccf91/inst/"
    ),
    "reproducibility_matrices/real/FS": f"{_BARGHI}/FS-100files/FS",
    "reproducibility_matrices/real/PFS": f"{_BARGHI}/PreFreeSurfer/PFS",
    "reproducibility_matrices/synthetic/": f"{_BARGHI}/Synthetic/synthetic_subject_types/",
    "rnaseq_ipsc_tung/": "jdblischak/singleCellSeq/4c917b1e1087d292a4cddfb7a6a4548f1ca16431/data/",
}
CHECKSUMS = resources("retest_studies") / "checksums.txt"
CONVERTED = (
    "corr_connectomes/dmri_ndmg",
    "corr_connectomes/phenotypes/KKI2009_demographics.csv",
    "reproducibility_matrices/published_means.csv",
)


@cache
def checksums() -> dict[str, str]:
    lines = CHECKSUMS.read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def url(name: str) -> str:
    (start,) = (start for start in ORIGINS if name.startswith(start))
    return f"{HOST}/{ORIGINS[start]}{name.removeprefix(start)}"


def _download(name: str) -> Path:
    import pooch

    store = pooch.create(
        pooch.os_cache("retest"),
        base_url="",
        env="RETEST_CACHE",
        registry={name: checksums()[name]},
        urls={name: url(name)},
    )
    try:
        return Path(store.fetch(name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not fetch {url(name)}: {error}\n"
            f"Try again, or give data=FOLDER, a folder that holds {name}."
        ) from error


def _verify(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.is_file():
        problem = "is missing"
    elif content_hash(path) != checksums()[name]:
        problem = "is not the published file: its SHA-256 differs"
    else:
        return path
    raise InputError(
        f"{path} {problem}. Save {url(name)} there, or leave out data= to download everything."
    )


@dataclass(frozen=True, kw_only=True)
class DataStudy(Study):
    """A study of published data."""

    data: Path | None = option(None, "A folder that holds the data; by default they are fetched.")

    def sources(self) -> dict[str, Path | str]:
        """The list of checksums stands for the published files; `data` may hold much else."""
        paths = [Path(str(CHECKSUMS)), *filter(None, map(self.converted, CONVERTED))]
        return {path.name: path for path in paths}

    def files(self, pattern: str) -> list[Path]:
        """The published files whose names match a shell pattern, verified, in order of name."""
        names = [name for name in checksums() if fnmatchcase(name, pattern)]
        if not names:
            raise InputError(f"No published file matches '{pattern}'.")
        return [
            _verify(self.data, name) if self.data else _download(name)
            for name in progress(names, "data files")
        ]

    def file(self, name: str) -> Path:
        (path,) = self.files(name)
        return path

    def converted(self, name: str) -> Path | None:
        """A file or folder that the origin has only in another format, if `data` holds it."""
        return self.data / name if self.data and (self.data / name).exists() else None
