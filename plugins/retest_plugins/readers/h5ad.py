"""AnnData files."""

from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import Array, Reader, import_extra
from retest_plugins.readers.hdf5 import check_hdf5


@dataclass(frozen=True)
class H5ad(Reader):
    """An AnnData file: X, its layers and its embeddings, each labelled by `obs`."""

    name = "h5ad"
    suffixes = (".h5ad",)

    def read(self, path: Path) -> dict[str, Array]:
        anndata = import_extra("anndata", "hdf5", path)
        check_hdf5(path)
        data = anndata.read_h5ad(path)
        rows, genes, labels = list(data.obs_names), list(data.var_names), dict(data.obs.items())
        return {
            name: Array(values, rows, columns, labels)
            for group, columns in (({"X": data.X, **data.layers}, genes), (data.obsm, None))
            for name, values in group.items()
            if values is not None and name is not None
        }
