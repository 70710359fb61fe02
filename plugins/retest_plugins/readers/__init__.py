"""The built-in readers, a file each."""

from retest.interfaces import Reader, hookimpl
from retest_plugins.readers.excel import Excel
from retest_plugins.readers.graphml import GraphML
from retest_plugins.readers.h5ad import H5ad
from retest_plugins.readers.matlab import Matlab
from retest_plugins.readers.nifti import Nifti
from retest_plugins.readers.numpy_arrays import NumpyArrays
from retest_plugins.readers.parquet import Parquet
from retest_plugins.readers.text import Text


@hookimpl
def retest_components() -> list[type[Reader]]:
    return [Text, Excel, Parquet, NumpyArrays, Matlab, H5ad, Nifti, GraphML]
