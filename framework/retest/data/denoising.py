"""Removing trends, confounds and frequencies from a time series."""

from dataclasses import dataclass

import numpy as np

from retest.errors import InputError
from retest.utils.text import count

FEWEST_POINTS = 3
FLAT = 1e-9
"""A signal with less than this share of its spread left is constant."""


@dataclass(frozen=True)
class Denoising:
    """What to remove, as the options of the same names say."""

    detrend: bool = False
    global_signal: bool = False
    confounds: str | None = None
    band_pass: tuple[float, ...] = ()
    tr: float | None = None

    def __post_init__(self) -> None:
        band = self.band_pass
        if band and not (len(band) == 2 and 0 <= band[0] < band[1]):
            raise InputError("band_pass= takes two rising frequencies in Hz, as in [0.01,0.1].")
        if band and not (self.tr or 0) > 0:
            raise InputError("band_pass= needs tr=, the seconds between time points.")

    def __str__(self) -> str:
        band = " to ".join(f"{edge:g}" for edge in self.band_pass)
        steps = {
            "a linear trend": self.detrend,
            "the global signal": self.global_signal,
            f"the confounds in {self.confounds}": self.confounds,
            f"frequencies outside {band} Hz": band,
        }
        return ", ".join(step for step, is_used in steps.items() if is_used)

    def residuals(self, series: np.ndarray, confounds: np.ndarray) -> np.ndarray:
        """What is left of time points × regions, given time points × confounds.

        The band-pass is an ideal filter on the regions and the regressors alike. That equals one
        regression that includes the unwanted frequencies, so no step brings back what another
        removed.
        """
        points, n_regions = series.shape
        columns = [series, confounds[:, np.ptp(confounds, axis=0) > 0]]
        if self.detrend:
            columns.append(np.arange(points))
        if self.global_signal and np.ptp(mean := series.mean(axis=1)) > 0:
            columns.append(mean)
        both = np.column_stack(columns)
        both -= both.mean(axis=0)
        both[:, n_regions:] /= np.linalg.norm(both[:, n_regions:], axis=0)
        freedom = points - 1
        if self.band_pass and self.tr:
            frequencies = np.fft.rfftfreq(points, self.tr).round(12)
            kept = (frequencies >= self.band_pass[0]) & (frequencies <= self.band_pass[1])
            both = np.fft.irfft(np.fft.rfft(both, axis=0) * kept[:, None], points, axis=0)
            freedom = min(freedom, 2 * kept[1:].sum())
        regions, regressors = np.hsplit(both, [n_regions])
        basis, sizes, _ = np.linalg.svd(regressors, full_matrices=False)
        basis = basis[:, sizes > FLAT]
        if freedom - basis.shape[1] < FEWEST_POINTS - 1:
            raise InputError(
                f"{count(points, 'time point')} leave nothing to correlate after cleaning. Use a "
                "wider band, or fewer confounds with confound_columns=."
            )
        return regions - basis @ (basis.T @ regions)
