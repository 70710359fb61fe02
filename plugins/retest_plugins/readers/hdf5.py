"""What the formats built on HDF5 share."""

from pathlib import Path
from typing import Any

from retest.interfaces import InputError, check_values, import_extra


def check_hdf5(path: Path) -> None:
    """Refuse a file that is too large once unpacked, or whose data lie in other files."""
    h5py = import_extra("h5py", "hdf5", path)
    sizes: list[int] = []
    memory: list[int] = []

    def visit(name: str, link: Any) -> str | None:
        if isinstance(link, h5py.ExternalLink):
            return name
        if isinstance(node := file.get(name), h5py.Dataset):
            sizes.append(node.size or 0)
            memory.append(sizes[-1] * (64 if node.dtype.hasobject else max(node.dtype.itemsize, 8)))
            return name if node.external or node.is_virtual else None
        return None

    with h5py.File(path, "r") as file:
        if outside := file.visititems_links(visit):
            raise InputError(f"{path}: '{outside}' points to another file. Save it as one file.")
    check_values(path, sum(sizes), bytes_each=-(-sum(memory) // max(sum(sizes), 1)))
