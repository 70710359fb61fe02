"""The built-in comparators, a file each."""

from retest.interfaces import Comparator, hookimpl
from retest_plugins.comparators.analyze import Analyze
from retest_plugins.comparators.bytes import Bytes
from retest_plugins.comparators.excel import Excel
from retest_plugins.comparators.freesurfer import FreeSurfer
from retest_plugins.comparators.gifti import Gifti
from retest_plugins.comparators.hdf5 import Hdf5
from retest_plugins.comparators.hts_index import HtsIndex
from retest_plugins.comparators.json import Json
from retest_plugins.comparators.matlab import Matlab
from retest_plugins.comparators.mgh import Mgh
from retest_plugins.comparators.nifti import Nifti
from retest_plugins.comparators.npy import Npy
from retest_plugins.comparators.npz import Npz
from retest_plugins.comparators.parquet import Parquet
from retest_plugins.comparators.pdf import Pdf
from retest_plugins.comparators.png import Png
from retest_plugins.comparators.sam import Sam
from retest_plugins.comparators.svg import Svg
from retest_plugins.comparators.table import Table
from retest_plugins.comparators.text import Text
from retest_plugins.comparators.vcf import Vcf


@hookimpl
def retest_components() -> list[type[Comparator]]:
    return [
        Analyze,
        Bytes,
        Excel,
        FreeSurfer,
        Gifti,
        Hdf5,
        HtsIndex,
        Json,
        Matlab,
        Mgh,
        Nifti,
        Npy,
        Npz,
        Parquet,
        Pdf,
        Png,
        Sam,
        Svg,
        Table,
        Text,
        Vcf,
    ]
