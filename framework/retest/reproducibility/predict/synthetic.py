"""Generated matrices with known subject types."""

from typing import Any, Literal

import numpy as np

from retest.errors import InputError
from retest.reproducibility.predict.checks import as_shape


def synthetic_matrix(
    n_types: int = 8,
    shape: tuple[int, int] = (100, 100),
    *,
    blocks: Literal["even", "uneven", "interleaved"] = "even",
    shuffle: bool = False,
    noise: float = 0.0,
    rng: Any = None,
) -> np.ndarray:
    """A 0/1 matrix of files × subjects. The defaults give the design of Barghi et al. (2018).

    Parameters
    ----------
    n_types, shape
        The files form log₂ `n_types` blocks. Each type of subject is a pattern of bits over them.
    blocks
        `uneven` blocks have random lengths, and `interleaved` ones are mixed at random.
    shuffle, noise, rng
        Whether to mix the subjects, the chance that a cell is flipped, and the seed.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> synthetic_matrix(4, (2, 4)).tolist()
    [[1, 1, 0, 0], [1, 0, 1, 0]]
    """
    n_files, n_subjects = as_shape(shape)
    n_blocks = int(n_types).bit_length() - 1
    if n_types < 2 or n_types != 2**n_blocks or n_types > n_subjects or n_blocks > n_files:
        raise InputError(
            f"n_types must be 2, 4, 8, …, with a subject for each type and a file for each "
            f"doubling. {n_types} does not suit {n_files} files × {n_subjects} subjects."
        )
    if blocks not in ("even", "uneven", "interleaved"):
        raise InputError(f"blocks must be 'even', 'uneven' or 'interleaved', not {blocks!r}.")
    if not 0 <= noise <= 1:
        raise InputError(f"noise is a probability, from 0 to 1, not {noise!r}.")
    rng = np.random.default_rng(rng)

    starts = np.arange(1, n_blocks) * n_files // n_blocks
    if blocks == "uneven":
        starts = np.sort(rng.choice(np.arange(1, n_files), n_blocks - 1, replace=False))
    block = np.searchsorted(starts, np.arange(n_files), side="right")
    if blocks == "interleaved":
        block = rng.permutation(block)
    types = np.sort(np.arange(n_subjects) % n_types)
    if shuffle:
        types = rng.permutation(types)
    binary_digits = (types >> np.arange(n_blocks)[::-1, None]) & 1
    flipped = rng.random((n_files, n_subjects)) < noise
    return (1 - binary_digits[block]) ^ flipped
