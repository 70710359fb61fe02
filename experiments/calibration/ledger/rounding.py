"""The claims of the kind `rounding`. A trial is one output of a regression over 3,000 voxels.

Its second run sums in another order, as another BLAS kernel or number of threads does.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import stdtr

from retest.interfaces import Criteria
from retest.reproducibility.diff import Comparison

from .claims import REJECTS, Claim, Rate, generator, named, share

OUTPUTS = ("effects", "residuals", "t", "p", "F", "correlations")
DESIGNS = {
    **{f"{output} in singles": (output, "f4", "") for output in OUTPUTS},
    **{f"{output} in doubles": (output, "f8", "") for output in ("t", "p")},
    "t in singles, printed with 4 decimals": ("t", "f4", "%.4f"),
    "p in singles, printed with 6 digits": ("p", "f4", "%.5e"),
    "t in singles, printed with 8 digits": ("t", "f4", "%.8g"),
    "correlations in singles, as a table of 25 columns": ("table", "f4", "%.8g"),
}
IN_FULL = tuple(name for name, (*_, form) in DESIGNS.items() if form in ("", "%.8g"))
"""Fewer digits do not show that the numbers were singles, so they get a narrower limit."""
N_TIMES, N_VOXELS = 120, 3000


def regression(output: str, signal: np.ndarray, design: np.ndarray) -> np.ndarray:
    inverse = np.linalg.inv(design.T @ design)
    effects = inverse @ (design.T @ signal)
    residuals = signal - design @ effects
    freedom = len(design) - design.shape[1]
    sd = np.sqrt((residuals**2).sum(axis=0) / freedom)
    t = effects[1] / (sd * np.sqrt(inverse[1, 1]))
    scaled = residuals[:, :50] / sd[:50]
    values = {
        "effects": effects[1],
        "residuals": residuals[:, :25],
        "t": t,
        "p": 2 * stdtr(freedom, -np.abs(t)),
        "F": t**2,
        "correlations": scaled.T @ scaled / freedom,
        "table": scaled[:, :25].T @ scaled[:, :25] / freedom,
    }[output]
    return np.asarray(values, signal.dtype)


def two_runs(output: str, dtype: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The baseline is 20 to 200 times the noise, which varies between voxels. A tenth respond."""
    task = np.sin(np.arange(N_TIMES) / 4) > 0
    design = np.column_stack([np.ones(N_TIMES), task, rng.normal(size=(N_TIMES, 4))]).astype(dtype)
    noise = 10 * rng.lognormal(0, 0.4, N_VOXELS)
    responses = rng.exponential(0.7, N_VOXELS) * (rng.random(N_VOXELS) < 0.1)
    signal = noise * (rng.normal(size=(N_TIMES, N_VOXELS)) + np.outer(task, responses))
    signal = (signal + 200 * 10 ** rng.random() * rng.uniform(0.5, 1.5, N_VOXELS)).astype(dtype)
    order = rng.permutation(N_TIMES)
    again = regression(output, signal[order], design[order])
    if output == "residuals":
        again = again[np.argsort(order)]
    return regression(output, signal, design).ravel(), again.ravel()


def is_changed(a: np.ndarray, b: np.ndarray, form: str) -> bool:
    with TemporaryDirectory() as folder:
        one, other = (Path(folder, name + (".txt" if form else ".npy")) for name in "ab")
        for path, values in ((one, a), (other, b)):
            rows = values.reshape(25, 25) if values.size == 25**2 else values
            np.savetxt(path, rows, form) if form else np.save(path, values)
        found = Comparison().comparator_for(one.name).compare(one, other, Criteria(sizes=True))
    return bool(found) and not found.rounding


def false_changes(name: str, trials: int) -> Rate:
    (output, dtype, form), rng = DESIGNS[name], generator(name)
    return share([is_changed(*two_runs(output, dtype, rng), form) for _ in range(trials)])


def missed_changes(name: str, trials: int) -> Rate:
    """Amid the rounding, in turn: one value moves, a p-value leaps, or all grow by 0.1%."""
    (output, dtype, form), rng = DESIGNS[name], generator(name, "changed")
    missed = np.zeros((trials, 2), bool)
    for trial in range(trials):
        a, b = two_runs(output, dtype, rng)
        place, smaller = rng.integers(len(a)), b.copy()
        scale = max(abs(a[place]), np.abs(a).mean())
        smaller[place] += scale / 1000
        missed[trial, 1] = not is_changed(a, smaller, form)
        if trial % 3 == 0:
            b *= 1.001
        elif trial % 3 == 1 and not form.endswith("f"):
            a[place], b[place] = 1e-9, 3e-6
        else:
            b[place] += scale / 100
        missed[trial, 0] = not is_changed(a, b, form)
    return share(missed[:, 0], f"{missed[:, 1].mean():.0%} if one value moves by 0.1%")


_VERDICTS = (*named("diff", "*.kind n_files_rounding"), *named("reproduce", "n_files_rounding"))
_QUICK = ("t in singles", "p in singles")
CLAIMS = (
    Claim(
        "Floats, stored in full, that differ by the order of their sums are called changed",
        _VERDICTS,
        REJECTS,
        IN_FULL,
        false_changes,
        quick_trials=10,
        quick_designs=_QUICK,
    ),
    Claim(
        "One value moved by 1%, 1e-9 turned to 3e-6, or all scaled by 0.1% is called rounding",
        _VERDICTS,
        REJECTS,
        tuple(DESIGNS),
        missed_changes,
        quick_trials=9,
        quick_designs=_QUICK,
    ),
)
DESCRIPTIVE = ()
