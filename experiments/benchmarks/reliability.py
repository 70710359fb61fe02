"""Speed of the reliability tests beside hyppo, a bare matrix product and pingouin.

    python experiments/benchmarks/reliability.py [hyppo] [statistics] [icc] [large] [memory]

Our times are the best of five whole calls, input checks included. hyppo's time for 1,000
permutations and pingouin's for 20,000 features are extrapolated from fewer. `memory` takes
several minutes.
"""

import resource
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter, process_time
from timeit import repeat

import numpy as np
import pandas as pd

import retest

SHAPES = [(500, 2, 100), (30, 10, 19_900), (331, 8, 1000), (235, 2, 19_900)]
PERMUTATIONS = 1000


def simulate(n_items: int, repeats: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    rng, items = np.random.default_rng(0), np.repeat(np.arange(n_items), repeats)
    X = rng.normal(size=(len(items), features))
    X.reshape(n_items, repeats, -1)[:] += features**-0.25 * rng.normal(size=(n_items, 1, features))
    return X, items


def best(work: Callable[[], object], times: int = 5) -> float:
    return min(repeat(work, number=1, repeat=times))


def test(X: np.ndarray, items: np.ndarray, **options: object) -> Callable[[], object]:
    return partial(retest.permutation_test, X, items, n_resamples=PERMUTATIONS, rng=0, **options)


def hyppo() -> pd.DataFrame:
    from hyppo.discrim import DiscrimOneSample

    def theirs(X: np.ndarray, items: np.ndarray, reps: int) -> tuple[float, float]:
        start = perf_counter()
        value = DiscrimOneSample().test(X, items, reps=reps, workers=1)[0]
        return perf_counter() - start, value

    theirs(*simulate(10, 2, 2), 2)
    rows = []
    for shape in SHAPES:
        X, items = simulate(*shape)
        reps = 20 if len(X) > 2000 else 100
        (few, value), (many, _) = theirs(X, items, 1), theirs(X, items, 1 + reps)
        peer, ours = few + (many - few) * (PERMUTATIONS - 1) / reps, best(test(X, items))
        rows.append(
            {
                "shape": " × ".join(map(str, shape)),
                "ours_s": ours,
                "hyppo_s": peer,
                "times_faster": peer / ours,
                "times_X@X.T": ours / best(partial(np.matmul, X, X.T)),
                "statistics_differ_by": abs(value - retest.score(X, items).value),
            }
        )
    return pd.DataFrame(rows)


def statistics() -> pd.DataFrame:
    """Each test's time over that of discriminability. MMD is timed with two items."""
    rows = []
    for shape in SHAPES:
        X, items = simulate(*shape)
        base, row = best(test(X, items), 3), {"shape": " × ".join(map(str, shape))}
        for name in ("picc", "i2c2", "dbicc", "fingerprint", "disco", "hsic", "dcorr"):
            row[name] = best(test(X, items, statistic=name), 3) / base
        row["mmd"] = best(test(X, items % 2, statistic="mmd"), 2) / base
        row["icc (per feature)"] = best(test(X, items, statistic="icc"), 1) / base
        rows.append(row)
    return pd.DataFrame(rows)


def icc() -> pd.DataFrame:
    """All six forms with their intervals, for each of 20,000 features of 50 items × 2."""
    import pingouin

    X, items = simulate(50, 2, 20_000)
    sessions, sampled = np.tile([1, 2], 50), 100

    def loop() -> None:
        for column in X.T[:sampled]:
            table = pd.DataFrame({"item": items, "session": sessions, "x": column})
            pingouin.intraclass_corr(table, "item", "session", "x")

    ours = best(partial(retest.score, X, items, sessions=sessions, statistic="icc"))
    peer = best(loop, 2) * X.shape[1] / sampled
    return pd.DataFrame([{"ours_s": ours, "pingouin_s": peer, "times_faster": peer / ours}])


def large() -> pd.DataFrame:
    """Whole scores with their intervals, and the test with many repeats."""
    big, middling, repeated = (
        simulate(5000, 2, 1000),
        simulate(2000, 2, 1000),
        simulate(40, 100, 100),
    )
    cases = [
        (
            "score, 10,000 × 1,000",
            partial(retest.score, *big),
            "X @ X.T",
            lambda: big[0] @ big[0].T,
        ),
        (
            "PICC, 4,000 × 1,000",
            partial(retest.score, *middling, statistic="picc"),
            "discriminability",
            partial(retest.score, *middling),
        ),
        ("test, 40 × 100 × 100", test(*repeated), "score", partial(retest.score, *repeated)),
    ]
    return pd.DataFrame(
        {"work": name, "s": (ours := best(work, 3)), "beside": peer, "ratio": ours / best(bare, 3)}
        for name, work, peer, bare in cases
    )


def _peak(statistic: str, n_resamples: int, n_items: int, features: int) -> dict[str, object]:
    X, items = simulate(n_items, 2, features)
    start, cpu = perf_counter(), process_time()
    retest.score(X, items, statistic=statistic, n_resamples=n_resamples, rng=0)
    seconds, unit = perf_counter() - start, 1 if sys.platform == "darwin" else 1024
    return {
        "statistic": statistic,
        "shape": X.shape,
        "permutations": n_resamples,
        "seconds": seconds,
        "cores_used": (process_time() - cpu) / seconds,
        "peak_GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9,
    }


def memory() -> pd.DataFrame:
    """Each case in a fresh process, data included."""
    cases = [(name, n, 10_000, 1000) for name in ("discriminability", "dbicc") for n in (0, 999)]
    cases.append(("discriminability", 999, 50_000, 20))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return pd.DataFrame(pool.map(_peak, *zip(*cases, strict=True)))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of replications is low")
    # Memory comes first, since a child's peak starts at its parent's.
    parts = {part.__name__: part for part in (memory, hyppo, statistics, icc, large)}
    for name in sys.argv[1:] or parts:
        print(
            parts[name]().to_string(index=False, float_format="{:.4g}".format),
            end="\n\n",
            flush=True,
        )
