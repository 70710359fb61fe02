"""The built-in extractors, a file each."""

from retest.interfaces import Extractor, hookimpl
from retest_plugins.extractors.amplitude import Amplitude
from retest_plugins.extractors.correlation import Correlation
from retest_plugins.extractors.partial_correlation import PartialCorrelation


@hookimpl
def retest_components() -> list[type[Extractor]]:
    return [Correlation, PartialCorrelation, Amplitude]
