"""The extractor interface: from one scan's time series to features."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from retest.data.denoising import Denoising
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Extractor(Component):
    """Sees one scan at a time, and only the regions that have no gap and vary."""

    kind: ClassVar[str] = "extractor"
    gives: ClassVar[Literal["edges", "directed_edges", "regions"]] = "edges"
    """A symmetric regions × regions matrix, any such matrix, or a value per region."""

    @abstractmethod
    def __call__(self, series: np.ndarray) -> np.ndarray:
        """The features of cleaned time points × regions, which are left as they are."""

    def clean(self, series: np.ndarray, confounds: np.ndarray, denoising: Denoising) -> np.ndarray:
        """The whole scan as it is cut into windows. Extend this to denoise in further ways."""
        return denoising.residuals(series, confounds)
