"""The built-in statistics, a file each."""

from retest.interfaces import Statistic, hookimpl
from retest_plugins.statistics.cohen_kappa import CohenKappa
from retest_plugins.statistics.dbicc import DbICC
from retest_plugins.statistics.dcorr import DCorr
from retest_plugins.statistics.disco import Disco
from retest_plugins.statistics.discriminability import Discriminability
from retest_plugins.statistics.fingerprint import Fingerprint
from retest_plugins.statistics.fleiss_kappa import FleissKappa
from retest_plugins.statistics.hsic import HSIC
from retest_plugins.statistics.i2c2 import I2C2
from retest_plugins.statistics.icc import ICC
from retest_plugins.statistics.krippendorff_alpha import KrippendorffAlpha
from retest_plugins.statistics.mmd import MMD
from retest_plugins.statistics.picc import PICC


@hookimpl
def retest_components() -> list[type[Statistic]]:
    return [
        DbICC,
        DCorr,
        Disco,
        Discriminability,
        Fingerprint,
        HSIC,
        I2C2,
        ICC,
        MMD,
        PICC,
        CohenKappa,
        FleissKappa,
        KrippendorffAlpha,
    ]
