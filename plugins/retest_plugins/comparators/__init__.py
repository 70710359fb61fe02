"""The built-in comparators, a file each."""

from retest.interfaces import Comparator, hookimpl
from retest_plugins.comparators.bytes import Bytes
from retest_plugins.comparators.json import Json
from retest_plugins.comparators.mgh import Mgh
from retest_plugins.comparators.nifti import Nifti
from retest_plugins.comparators.npy import Npy
from retest_plugins.comparators.npz import Npz
from retest_plugins.comparators.text import Text
from retest_plugins.comparators.vcf import Vcf


@hookimpl
def retest_components() -> list[type[Comparator]]:
    return [Bytes, Json, Mgh, Nifti, Npy, Npz, Text, Vcf]
