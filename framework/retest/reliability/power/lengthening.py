"""What a longer recording would do to its error, from the pilot's halves and quarters.

Noise is the error of one recording over what its repeats share, and is 1 at the pilot's length.
Without autocorrelation it is a constant state plus sampling error over the length, so each doubling
gains half as much as the one before. Slow fluctuations pass for state in the pilot and still
average out later, while features that suffer from short series gain less than that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from retest.data.design import Design, effective_number, encode, group_sums, joint_codes
from retest.data.features import dense
from retest.data.measurements import Measurements

_FEWEST_TO_CENTRE = 5
_CLEAR_CHANGE, _CLEAR_DIFFERENCE = 0.995, 0.999
_TOLERATED_DIFFERENCE = 0.25


def unit_sums(data: Measurements, design: Design, by_session: bool) -> np.ndarray:
    """Each unit's sum of squares between its repeats, and of the products that they share.

    With `by_session`, the repeats are the runs of a session.
    """
    groups = joint_codes(data.items, data.sessions) if by_session else design.items
    values = dense(data.values, "power")
    centred = values - values.mean(axis=0, dtype=float)
    if data.sessions is not None:
        labels = joint_codes(data.sessions, data.runs) if by_session else encode(data.sessions)[0]
        sizes = np.bincount(labels)
        weights = (sizes >= _FEWEST_TO_CENTRE) / sizes
        centred -= (group_sums(centred, labels) * weights[:, None])[labels]
    sizes = np.bincount(groups)
    own = np.bincount(groups, np.vecdot(centred, centred))
    of_sums = np.square(group_sums(centred, groups)).sum(axis=1)
    units = design.units[np.unique(groups, return_index=True)[1]]
    error, shared = own - of_sums / sizes, (of_sums - own) / np.maximum(sizes - 1, 1)
    return np.array([np.bincount(units, part * (sizes > 1)) for part in (error, shared)])


@np.errstate(all="ignore")
def pieces_differ(of_pieces: np.ndarray, of_their_mean: np.ndarray) -> bool:
    """Whether items differ in a piece in a way of its own, which returns in every repeat."""
    error, own = _left_out(of_pieces - of_their_mean)
    share = own / (own + error)
    is_clear = share[0] > stdtrit(max(len(share) - 2, 1), _CLEAR_DIFFERENCE) * _se(share)
    return bool(is_clear and own[0] > _TOLERATED_DIFFERENCE * of_their_mean[1].sum())


@dataclass(frozen=True, eq=False)
class Lengthening:
    halves: np.ndarray
    """The noise of half a recording: from all units, and then without each."""
    quarters: np.ndarray
    t: float

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, sums: np.ndarray, level: float) -> "Lengthening":
        """From the `unit_sums` of the whole, the halves and the quarters."""
        sums = sums[..., sums.any(axis=(0, 1))]
        df = max(sums.shape[-1] - 1, 1)
        error, shared = _left_out(sums).swapaxes(0, 1)
        # A weak signal is too noisy to divide by, so it counts only if it clearly changes.
        changes = shared[1:] - shared[0]
        is_clear = abs(changes[:, 0]) > stdtrit(df, _CLEAR_CHANGE) * _se(changes)
        if is_clear.any() and (shared > 0).all():
            error = error / shared
        df = min(df, max(2 * effective_number(sums[:, 0].sum(axis=0)), 2))
        _, halves, quarters = np.nan_to_num(error / error[0], nan=1, posinf=1)
        return cls(halves, quarters, float(stdtrit(df, (1 + level) / 2)))

    def noise(self, times: np.ndarray) -> np.ndarray:
        """At `times` the pilot's length, which is 1 or more: the value, the most and the least."""
        gain, earlier = self.halves - 1, self.quarters - self.halves
        excess = earlier - 2 * gain
        is_curved = abs(excess[0]) > self.t * _se(excess)
        # The share of the noise that is sampling error. Quarters tell it better, if they agree.
        noise, times_more = (self.halves, 1) if is_curved else (self.quarters, 3)
        spread = np.exp(self.t * _se(np.log(noise)))
        shares = (noise[0] * np.array([1, 1 / spread, spread]) - 1) / times_more
        fading = gain[0] / earlier[0] if is_curved and min(gain[0], excess[0]) > 0 else 0.5
        left = fading / (1 - fading) * (1 - times ** np.log2(fading))
        value, most, least = 1 - np.outer(np.minimum(shares, 1), left)
        if gain[0] < 0:  # Halves beat the whole, as under a drift. It may go on growing.
            most = np.maximum(most, times ** -np.log2(self.halves[0]))

        # Covariances that fall with the lag can at best go on falling in a straight line.
        slow = -excess / 1.5
        curved = 1 - np.outer(1 - 1 / times, gain - slow) - np.outer(2 * (times - 1), slow)
        least = np.minimum(least, curved[:, 0] - self.t * _se(curved))
        return np.array([value, most, np.maximum(least, 1 / times)])


def _left_out(sums: np.ndarray) -> np.ndarray:
    """Along the last axis: the total of all units, and then without each."""
    total = sums.sum(axis=-1, keepdims=True)
    return np.concatenate([total, total - sums], axis=-1)


def _se(values: np.ndarray) -> np.ndarray:
    """The jackknife's, along the last axis, whose first entry is from all units."""
    return np.sqrt((values.shape[-1] - 2) * values[..., 1:].var(axis=-1))
