"""The restricted likelihood and its derivatives, for many features at a time.

The terms that hold the item give a block-diagonal covariance, with the inverse H. The covariates
and the terms that items share are the columns W, which have the prior precision diag(1/g). With
M = (W'HW + diag(1/g))⁻¹, the REML projection is P = H − HWMW'H. A is the matrix of one term.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from retest.errors import InputError
from retest.reliability.variance.blocks import Blocks, Rotation, summing
from retest.reliability.variance.columns import sandwich
from retest.reliability.variance.terms import Model
from retest.utils.text import listing

MOST_SHARED_LEVELS = 1000
_MOST_NUMBERS = 2**25
_AS_GOOD_AS_ZERO = 1e-16
LEAST_RESIDUAL = 1e-11
_LEAST_RESIDUAL_WITHOUT_DF = 1e-6


def column_basis(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal columns that span these, whose entries are near 1, and their singular values."""
    basis, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    kept = sizes > 1e-9 * np.sqrt(len(columns))
    return basis[:, kept], sizes[kept]


class Likelihood:
    """What all features share. `fixed` is an orthonormal basis of the mean and the covariates."""

    def __init__(self, model: Model, fixed: np.ndarray, units: np.ndarray) -> None:
        self.model, self.fixed, self.units = model, fixed, units
        self.n_shared, self.n_terms = model.n_shared, len(model.terms)
        shared = model.terms[: self.n_shared]
        self.rotation = Rotation([term.codes for term in model.terms[self.n_shared : -1]])
        self.blocks = self.rotation.blocks
        self._require_room(fixed.shape[1] + sum(term.n_levels for term in shared))
        columns = [fixed]
        for term in shared:
            basis, sizes = column_basis(self.adjusted(np.eye(term.n_levels)[term.codes]))
            columns.append(basis * sizes)
        owners = np.repeat(np.arange(-1, len(shared)), [part.shape[1] for part in columns])
        self.membership = 1.0 * (owners == np.arange(len(shared))[:, None])
        """Shared terms × columns."""
        self.columns = self.rotation(np.hstack(columns))
        self.sandwiches = [sandwich(blocks, self.columns) for blocks in self.blocks]
        self.own_terms = sparse.vstack(
            [self._matrix(term) for term in range(self.n_terms - self.n_shared)], format="csr"
        )
        self._require_identified()

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Without their least-squares fit to the covariates, which REML does not see anyway."""
        fitted = self.fixed @ (self.fixed.T @ values)
        return np.subtract(values, fitted, out=fitted)

    def rotated(self, values: np.ndarray) -> np.ndarray:
        """From a column per feature to a row per feature."""
        return np.ascontiguousarray(self.rotation(values).T)

    @property
    def numbers_per_feature(self) -> int:
        """About how large the largest arrays of an `Evaluation` are."""
        entries = sum(columns.numbers for columns in self.sandwiches)
        return self.n_terms * (entries + self.columns.shape[1] ** 2)

    @cached_property
    def least_residual(self) -> float:
        """The share of a feature's variance under which the residual is as good as 0.

        If the other terms can fit every row, 0 may well be the best value, and on the way there
        the derivatives become small differences of large numbers.
        """
        components = np.append(np.ones(self.n_terms - 1), 1e-4)
        information = Evaluation(self, components[None], self.columns.T[:1]).information
        own_df = 2 * information[0, -1, -1] * components[-1] ** 2
        return LEAST_RESIDUAL if own_df > 0.5 else _LEAST_RESIDUAL_WITHOUT_DF

    def _require_room(self, width: int) -> None:
        if width > MOST_SHARED_LEVELS or width * len(self.units) > _MOST_NUMBERS:
            raise InputError(
                f"The covariates and the facets that items share have {width:,} levels and "
                f"combinations. The limit is {MOST_SHARED_LEVELS:,}, and {_MOST_NUMBERS:,} for "
                "levels × rows. Leave the finest facet out: its rows then count as repeats."
            )

    def _matrix(self, term: int) -> sparse.csr_array:
        parts = []
        for blocks in self.blocks:
            places = np.arange(len(blocks.kinds) + 1)
            parts.append(sparse.bsr_array((blocks.shapes[term, blocks.kinds], places[:-1], places)))
        return sparse.block_diag(parts, format="csr")

    @cached_property
    def unit_sums(self) -> sparse.csr_array:
        """Adds up the rotated rows of each unit."""
        units = np.concatenate([np.repeat(self.units[b.sources], b.width) for b in self.blocks])
        return summing(units)

    @cached_property
    def unit_counts(self) -> list[sparse.csr_array]:
        """How many blocks of each kind each unit has."""
        return [
            sparse.csr_array(
                (blocks.weights, (self.units[blocks.sources], blocks.kinds)),
                shape=(self.units.max() + 1, blocks.shapes.shape[1]),
            )
            for blocks in self.blocks
        ]

    def _require_identified(self) -> None:
        """With the residual alone, the information is the Gram matrix of the adjusted terms."""
        names = np.array(self.model.names)
        gram = Evaluation(self, np.eye(self.n_terms)[-1:], self.columns.T[:1]).information[0]
        whole = np.sqrt([np.sum(np.bincount(term.codes) ** 2.0) for term in self.model.terms])
        gram = gram / np.outer(whole, whole)
        if len(lost := names[np.diag(gram) < 1e-12]):
            raise InputError(
                f"The covariates leave nothing of {listing(lost)} to estimate. Leave out the "
                "covariate that tells its levels apart."
            )
        sizes, vectors = np.linalg.eigh(gram / np.sqrt(np.outer(np.diag(gram), np.diag(gram))))
        if len(mixed := names[(np.abs(vectors[:, sizes < 1e-9]) > 1e-4).any(axis=1)]):
            raise InputError(
                f"This design cannot tell apart the variances of {listing(mixed)}: any split of "
                "them fits equally well. Leave out a facet or a covariate, join two facets as "
                "a+b, or nest one as a/b."
            )


def _times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Matrix products. Most blocks are single numbers."""
    return left * right if left.shape[-1] == 1 else left @ right


def _traces(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each feature and pair of terms, tr(left · right), summed over any further axes."""
    flat = right.swapaxes(-1, -2).reshape(*right.shape[:2], -1)
    return left.reshape(*left.shape[:2], -1) @ flat.swapaxes(1, 2)


def _inverted(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverses and log determinants of positive definite matrices."""
    if matrices.shape[-1] == 1:
        return 1 / matrices, np.log(matrices[..., 0, 0])
    return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]


@dataclass(frozen=True, eq=False)
class _Inverse:
    """Of the blocks of one width: features × terms × kinds × width × width."""

    blocks: Blocks
    H: np.ndarray
    HA: np.ndarray
    HAH: np.ndarray


class Evaluation:
    """At `components`, which has a row for each row of the rotated `values`, or one for all."""

    def __init__(self, likelihood: Likelihood, components: np.ndarray, values: np.ndarray) -> None:
        self.likelihood, self.values = likelihood, values
        shared, own = np.split(components, [likelihood.n_shared], axis=1)
        shared = np.maximum(shared, _AS_GOOD_AS_ZERO * own[:, -1:])
        self._precision = (1 / shared) @ likelihood.membership
        self._log_determinant = np.log(shared) @ likelihood.membership.sum(axis=1)
        self._inverses = []
        for blocks in likelihood.blocks:
            H, logs = _inverted(np.tensordot(own, blocks.shapes, 1)[:, None])
            HA = _times(H, blocks.shapes)
            self._inverses.append(_Inverse(blocks, H, HA, _times(HA, H)))
            self._log_determinant += logs[:, 0] @ blocks.counts
        self._WHW = self._between_columns([inverse.H for inverse in self._inverses])[:, 0]
        normal = self._WHW + self._precision[:, None] * np.eye(self._precision.shape[1])
        roots = np.sqrt(np.einsum("fii->fi", normal))
        scales = roots[:, :, None] * roots[:, None]
        M, logs = _inverted(normal / scales)
        self._M = M / scales
        self._log_determinant += logs + 2 * np.log(roots).sum(axis=1)

    def _between_columns(self, matrices: list[np.ndarray]) -> np.ndarray:
        """W'BW for block-diagonal matrices B."""
        pairs = zip(self.likelihood.sandwiches, matrices, strict=True)
        return reduce(np.add, (columns.around(B) for columns, B in pairs))

    def _whitened(self, vectors: np.ndarray) -> np.ndarray:
        """H times features × vectors × rows."""
        found = np.empty_like(vectors)
        for inverse in self._inverses:
            blocks = inverse.blocks
            part, H = vectors[..., blocks.rows], inverse.H[:, 0, blocks.kinds]
            stacked = part.reshape(*part.shape[:2], -1, blocks.width).swapaxes(1, 2)
            found[..., blocks.rows] = _times(stacked, H).swapaxes(1, 2).reshape(part.shape)
        return found

    @cached_property
    def _effects(self) -> np.ndarray:
        sums = self._whitened(self.values[:, None])[:, 0] @ self.likelihood.columns
        return (self._M @ sums[..., None])[..., 0]

    @cached_property
    def _residuals(self) -> np.ndarray:
        return self.values - self._effects @ self.likelihood.columns.T

    @cached_property
    def _Py(self) -> np.ndarray:
        return self._whitened(self._residuals[:, None])[:, 0]

    @cached_property
    def _own_APy(self) -> np.ndarray:
        """Terms × rows × features."""
        return (self.likelihood.own_terms @ self._Py.T).reshape(-1, *self._Py.T.shape)

    @cached_property
    def deviance(self) -> np.ndarray:
        """−2 times the log likelihood, less a constant."""
        misfit = np.vecdot(self._residuals, self._Py) + np.vecdot(self._effects**2, self._precision)
        return self._log_determinant + misfit

    @cached_property
    def squares(self) -> np.ndarray:
        """½ y'PAPy for each term. It is expected to be the information times the components."""
        shared = (self._effects * self._precision) ** 2 @ self.likelihood.membership.T
        return np.hstack([shared, np.einsum("krf,fr->fk", self._own_APy, self._Py)]) / 2

    @cached_property
    def information(self) -> np.ndarray:
        """½ tr(PAPB) for each pair of terms."""
        M, membership = self._M, self.likelihood.membership
        WHAHW = self._between_columns([inverse.HAH for inverse in self._inverses])
        through = M[:, None] @ WHAHW
        own = _traces(through, through)
        for inverse, columns in zip(self._inverses, self.likelihood.sandwiches, strict=True):
            counted = inverse.blocks.counts[:, None, None] * inverse.HA
            own += _traces(inverse.HA, counted - 2 * _times(inverse.HAH, columns.within(M)))
        # PW = HWM diag(1/g), which loses no digits however large g is.
        sandwiched = np.einsum("fkij,fij->fki", through, M) * self._precision[:, None] ** 2
        mixed = sandwiched @ membership.T
        WPW = self._WHW @ M * self._precision[:, None]
        shared = membership @ (WPW * WPW.swapaxes(1, 2)) @ membership.T
        return np.block([[shared, mixed.swapaxes(1, 2)], [mixed, own]]) / 2

    @cached_property
    def average_information(self) -> np.ndarray:
        """½ y'PAPBPy: the mean of the observed and the expected information."""
        columns = self.likelihood.columns
        parts = (self._effects * self._precision)[:, None] * self.likelihood.membership
        shared = np.tensordot(parts, columns, (2, 1))
        APy = np.concatenate([shared, self._own_APy.transpose(2, 0, 1)], axis=1)
        whitened = self._whitened(APy)
        sums = np.tensordot(whitened, columns, 1)
        return (whitened @ APy.swapaxes(1, 2) - sums @ self._M @ sums.swapaxes(1, 2)) / 2

    @property
    def unit_squares(self) -> np.ndarray:
        """Each unit's part of `squares`: terms with the item × units × features."""
        sums, Py = self.likelihood.unit_sums, self._Py.T / 2
        return np.array([sums @ (APy * Py) for APy in self._own_APy])

    @property
    def unit_expectations(self) -> np.ndarray:
        """What those parts would be expected to be if the effects that items share were known."""
        total = 0
        for inverse, counts in zip(self._inverses, self.likelihood.unit_counts, strict=True):
            traces = np.einsum("fktii->ktf", inverse.HA) / 2
            total = total + np.array([counts @ term for term in traces])
        return np.asarray(total)
