"""Rotates each item's rows so that their covariance falls into small blocks, whatever it is.

An item's covariance is a sum of fixed matrices times the unknown components. The eigenvectors of
one generic sum split all such sums alike: into single numbers if the item has a full grid, and
otherwise with a block about as wide as its gaps are irregular. Equal blocks are then inverted once.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from retest.data.design import split_by
from retest.errors import InputError

MOST_CELLS = 500
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Blocks:
    """All the blocks of one width."""

    rows: slice
    """Their rows after the rotation, block after block."""
    shapes: np.ndarray
    """terms × kinds × width × width: what each component adds to each kind of block."""
    kinds: np.ndarray
    """The kind of each block."""
    weights: np.ndarray
    """What each block counts for. The c deviations from a cell's mean count for c − 1."""
    sources: np.ndarray
    """For each block, a row of its item before the rotation."""

    @property
    def width(self) -> int:
        return self.shapes.shape[-1]

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.kinds, self.weights)


@dataclass(frozen=True)
class _Piece:
    """One block of a pattern, in all the items that have the pattern."""

    shape: np.ndarray
    columns: np.ndarray
    """items × what is combined: cells, or a single row's deviation."""
    basis: np.ndarray
    weights: np.ndarray


def summing(codes: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up the rows of each code."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


class Rotation:
    """`terms` has codes for the item and then its interactions, without the residual."""

    def __init__(self, terms: Sequence[np.ndarray]) -> None:
        labels, first, cells, sizes = np.unique(
            np.transpose(terms), axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        n_rows, n_cells = len(cells), len(sizes)
        self._cells, self._roots = cells, np.sqrt(sizes)[:, None]
        self._pooling = sparse.csr_array((sizes[cells] ** -0.5, (cells, np.arange(n_rows))))
        pieces = list(_pieces(labels, sizes))
        if len(replicated := np.flatnonzero(sizes[cells] > 1)):
            only_residual = np.eye(len(terms) + 1)[-1, :, None, None]
            weights = 1 - 1 / sizes[cells[replicated]]
            pieces.append(_Piece(only_residual, n_cells + replicated[:, None], np.eye(1), weights))
        sources = np.append(first, np.arange(n_rows))
        self.blocks: list[Blocks] = []
        matrices: list[sparse.csr_array] = []
        for width in sorted({piece.basis.shape[1] for piece in pieces}):
            alike = [piece for piece in pieces if piece.basis.shape[1] == width]
            start = sum(matrix.shape[0] for matrix in matrices)
            self.blocks.append(_gathered(alike, start, sources))
            matrices.append(_matrix(alike, len(sources)))
        self._matrix = sparse.vstack(matrices, format="csr")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The rotated rows. Sums of squares stay as they were."""
        pooled = self._pooling @ values
        return self._matrix @ np.vstack([pooled, values - (pooled / self._roots)[self._cells]])


def _pieces(labels: np.ndarray, sizes: np.ndarray) -> Iterator[_Piece]:
    patterns = defaultdict(list)
    for cells in split_by(labels[:, 0]):
        if len(cells) > MOST_CELLS:
            raise InputError(
                f"An item has {len(cells):,} combinations of the facets, and the limit is "
                f"{MOST_CELLS}. Leave the finest facet out: its rows then count as repeats."
            )
        own = labels[cells] - labels[cells[0]]
        patterns[own.tobytes(), sizes[cells].tobytes()].append(cells)
    for members in patterns.values():
        own, roots = labels[members[0]].T, np.sqrt(sizes[members[0]])
        shapes = (own[:, :, None] == own[:, None, :]) * np.outer(roots, roots)
        shapes, columns = np.concatenate([shapes, np.eye(len(roots))[None]]), np.array(members)
        for basis in _invariant_bases(shapes):
            yield _Piece(basis.T @ shapes @ basis, columns, basis, np.ones(len(members)))


def _invariant_bases(shapes: np.ndarray) -> Iterator[np.ndarray]:
    one, another = np.random.default_rng(0).uniform(1, 2, (2, len(shapes)))
    vectors = np.linalg.eigh(np.tensordot(one, shapes, 1))[1]
    links = vectors.T @ np.tensordot(another, shapes, 1) @ vectors
    groups = connected_components(np.abs(links) > _ROUNDING * links.max(), directed=False)[1]
    for columns in split_by(groups):
        # With these signs, blocks that are equal up to the order of the levels look equal.
        yield vectors[:, columns] * np.where(links[columns[0], columns] < 0, -1, 1)


def _gathered(pieces: Sequence[_Piece], start: int, sources: np.ndarray) -> Blocks:
    shapes = np.array([piece.shape for piece in pieces])
    shapes[np.abs(shapes) < _ROUNDING] = 0
    _, first, kinds = np.unique(
        shapes.reshape(len(pieces), -1).round(10), axis=0, return_index=True, return_inverse=True
    )
    kinds = np.repeat(kinds, [len(piece.columns) for piece in pieces])
    return Blocks(
        slice(start, start + len(kinds) * shapes.shape[-1]),
        np.ascontiguousarray(shapes[first].swapaxes(0, 1)),
        kinds,
        np.concatenate([piece.weights for piece in pieces]),
        sources[np.concatenate([piece.columns[:, 0] for piece in pieces])],
    )


def _matrix(pieces: Sequence[_Piece], n_columns: int) -> sparse.csr_array:
    values, columns, lengths = [], [], []
    for piece in pieces:
        (n_items, n_cells), width = piece.columns.shape, piece.basis.shape[1]
        values.append(np.tile(piece.basis.T.ravel(), n_items))
        columns.append(np.repeat(piece.columns, width, axis=0).ravel())
        lengths.append(np.full(n_items * width, n_cells))
    ends = np.append(0, np.cumsum(np.concatenate(lengths)))
    entries = np.concatenate(values), np.concatenate(columns), ends
    return sparse.csr_array(entries, shape=(len(ends) - 1, n_columns))
