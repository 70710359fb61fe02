"""The built-in readers, a file each."""

from retest.interfaces import Reader, hookimpl
from retest_plugins.readers.counts import Counts
from retest_plugins.readers.excel import Excel
from retest_plugins.readers.freesurfer import FreeSurferStats, Morphometry
from retest_plugins.readers.gifti import Gifti
from retest_plugins.readers.graphml import GraphML
from retest_plugins.readers.h5ad import H5ad
from retest_plugins.readers.labelled import Sas, Spss, Stata
from retest_plugins.readers.matlab import Matlab
from retest_plugins.readers.nifti import Analyze, Nifti
from retest_plugins.readers.numpy_arrays import NumpyArrays
from retest_plugins.readers.parquet import Parquet
from retest_plugins.readers.r_data import RData
from retest_plugins.readers.text import Text


@hookimpl
def retest_components() -> list[type[Reader]]:
    return [
        *(Text, Excel, Parquet, Spss, Stata, Sas, RData),
        *(NumpyArrays, Matlab, H5ad, GraphML, Counts),
        *(Nifti, Analyze, Gifti, FreeSurferStats, Morphometry),
    ]
