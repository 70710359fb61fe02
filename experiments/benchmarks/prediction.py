"""The speed of `nonnegative_als` against Spark's ALS, and how the default model scales.

    python experiments/benchmarks/prediction.py [spark] [scaling] [samplers]

`spark` needs Java and `pip install pyspark`. Spark listens on loopback only.
"""

import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from time import perf_counter, process_time

import numpy as np

import retest
from retest.reproducibility import evaluate_many, synthetic_matrix


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def spark() -> None:
    """Warm fits of the paper's model on its matrix of 8 types, with RFNU at 0.9."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import SparkSession

    matrix = synthetic_matrix(8)
    mask = retest.sample(matrix.shape, 0.9, rng=0)
    known = np.where(mask, matrix, np.nan)
    session = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    try:
        rows = [(int(i), int(j), float(matrix[i, j])) for i, j in np.argwhere(mask)]
        cells = session.createDataFrame(rows, ["item", "user", "rating"]).cache()
        peer = ALS(rank=50, maxIter=5, regParam=0.01, nonnegative=True, seed=0)
        theirs = median([seconds(lambda: peer.fit(cells)) for _ in range(8)][3:])
        model = peer.fit(cells)
        files, subjects = (
            np.array([row.features for row in factors.orderBy("id").collect()])
            for factors in (model.itemFactors, model.userFactors)
        )
    finally:
        session.stop()

    def fit() -> np.ndarray:
        return retest.predict(known, factorizer="nonnegative_als", rng=0)

    ours = median([seconds(fit) for _ in range(8)][3:])
    for name, time, filled in (("Spark", theirs, files @ subjects.T), ("retest", ours, fit())):
        accuracy = ((filled > 0.5) == matrix)[~mask].mean()
        print(f"{name:7}{time:8.3f} s a fit, accuracy {accuracy:.3f}")
    print(f"retest is {theirs / ours:.0f} times faster")


def fill(shape: tuple[int, int], sizes: bool) -> tuple[float, float]:
    """The seconds that the default model takes, and the peak megabytes of this process."""
    rng = np.random.default_rng(0)
    matrix = synthetic_matrix(32, shape, blocks="interleaved", shuffle=True, noise=0.01, rng=rng)
    known = np.where(retest.sample(shape, 0.5, rng=rng), matrix, np.nan)
    if sizes:
        known *= rng.lognormal(size=shape)
    retest.predict(known[:5, :5])  # pays for the imports
    time = seconds(lambda: retest.predict(known))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time, peak / (1e6 if sys.platform == "darwin" else 1e3)


def scaling() -> None:
    print("files × subjects  values  seconds  µs a cell  peak MB")
    cases = [(shape, False) for shape in ((500, 1000), (5000, 100), (1581, 316), (5000, 1000))]
    for shape, sizes in [*cases, ((5000, 1000), True)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            time, peak = fresh.submit(fill, shape, sizes).result()
        print(
            f"{shape[0]:5} × {shape[1]:<9} {'sizes' if sizes else '0/1':6}"
            f"{time:9.2f}{1e6 * time / np.prod(shape):11.2f}{peak:9.0f}"
        )


def samplers() -> None:
    """The CPU time of `evaluate` on 1,000 files × 200 subjects, and its wrong cells."""
    matrix = synthetic_matrix(8, (1000, 200), blocks="interleaved", shuffle=True, noise=0.01, rng=0)
    evaluate_many(matrix[:20], [0.5], samplers=["adaptive"], repetitions=1)  # pays for the imports
    times = {}
    for sampler in ("rfnu", "adaptive"):
        start = process_time()
        runs = evaluate_many(matrix, [0.5], samplers=[sampler], repetitions=3, rng=0).runs
        times[sampler] = process_time() - start
        errors = runs.loc[runs["factorizer"] == "propagation", "errors"].mean()
        print(f"{sampler:9}{times[sampler]:6.2f} s{errors:8.0f} errors")
    print(f"adaptive takes {times['adaptive'] / times['rfnu']:.1f} times as long")


if __name__ == "__main__":
    parts = {"scaling": scaling, "samplers": samplers, "spark": spark}
    for part in sys.argv[1:] or parts:
        parts[part]()
