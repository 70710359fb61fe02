"""The conformance check for statistics."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from retest.data.measurements import Measurements
from retest.errors import NotApplicableError
from retest.inference.prepared import take_rows
from retest.interfaces import Design, Prepared, RowMatrix, Statistic
from retest.reliability import dataset
from retest.testing._measurements import agree, example, require


def check_statistic(statistic: Statistic) -> None:
    """Raise AssertionError unless the statistic is repeatable, leaves its input alone, ignores
    the order of rows and the names of items, stays in its bounds, rises with reliability, and has
    a prepared form that agrees with its plain function."""
    checked = 0
    for sizes in ((3,) * 6, (3, 3, 2, 3, 1, 2, 3), (9, 9)):
        try:
            for whole in (False, True):
                _check_function(statistic, example(sizes, whole=whole))
                _check_prepared(statistic, example(sizes, whole=whole))
            pair = (example(sizes, n, whole=statistic.takes_categories) for n in (0.05, 3))
            clean, noisy = (dataset(data).estimate(statistic).value for data in pair)
        except NotApplicableError:
            continue
        require(
            clean > noisy,
            statistic,
            f"must be higher with little noise ({clean}) than with much ({noisy})",
        )
        checked += 1
    require(checked, statistic, "applies to none of the example designs")


def _input(statistic: Statistic, X: np.ndarray) -> np.ndarray:
    return cdist(X, X) if statistic.needs == "distances" else X.copy()


def _check_function(statistic: Statistic, example: Measurements) -> None:
    X, design = example.values, Design.of(example.items, example.sessions)
    data, items = _input(statistic, X), design.items.copy()
    value = statistic(data, design)
    intact = np.array_equal(data, _input(statistic, X)) and np.array_equal(items, design.items)
    require(intact, statistic, "changes its input")
    require(
        np.ndim(value) == 0 and not np.isnan(value),
        statistic,
        f"must return one number, not {value!r}",
    )
    require(statistic(data, design) == value, statistic, "gives another value when called again")
    low, high = statistic.bounds
    require(low <= value <= high, statistic, f"gives {value}, outside its bounds {low} to {high}")
    rng = np.random.default_rng(1)
    for _ in range(5):
        rows = rng.permutation(len(X))
        shuffled = statistic(_input(statistic, X[rows]), design.take(rows))
        require(agree(shuffled, value), statistic, "depends on the order of the rows or items")
    if statistic.needs == "features" and statistic.accepts_sparse:
        sparse = statistic(csr_array(X), design)
        require(agree(sparse, value), statistic, "gives another value for sparse input")


def _check_prepared(statistic: Statistic, example: Measurements) -> None:
    design, array = Design.of(example.items, example.sessions), _input(statistic, example.values)
    data = RowMatrix.of(array) if statistic.needs == "distances" else array
    settled, _ = statistic.settle(data, design)
    rows = np.flatnonzero(settled.select(design)[0])
    data, design = take_rows(data, rows), design.take(rows)
    fast, plain = settled.prepare(data, design), Prepared(settled, data, design)
    rng, orders = np.random.default_rng(2), np.tile(np.arange(len(rows)), (8, 1))
    blocks = design.sessions if settled.uses_sessions else np.zeros(len(rows))
    for block in np.unique(np.asarray(blocks)):
        orders[:, blocks == block] = rng.permuted(orders[:, blocks == block], axis=1)
    pairs = {
        "value": (fast.value, plain.value),
        "permuted": (fast.permuted(orders), plain.permuted(orders)),
        "without_items": (fast.without_items(), plain.without_items()),
        "without_measurements": (fast.without_measurements(), plain.without_measurements()),
    }
    for method, (found, expected) in pairs.items():
        fault = f"has a prepared `{method}` of {found}, but its plain function gives {expected}"
        require(agree(found, expected), statistic, fault)
