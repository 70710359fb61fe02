"""Edit distance between strings."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Distance


@dataclass(frozen=True)
class Edit(Distance):
    """Levenshtein distance: the fewest insertions, deletions and substitutions of characters.

    `normalised` divides it by the longer length.
    """

    name: ClassVar[str] = "edit"
    takes_text: ClassVar[bool] = True

    normalised: bool = False

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        scorer = Levenshtein.normalized_distance if self.normalised else Levenshtein.distance
        return cdist(list(A), list(B), scorer=scorer, dtype=np.float64)
