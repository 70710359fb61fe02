"""The ledger of claims at a small size, and a check that results claim nothing outside it."""

import re
import sys
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
import pytest
from ledger import modules

import retest
from retest.app.usage import BUILT_IN
from retest.io.records import read_record
from retest.results.cells import flatten

CLAIMS = [claim for module in modules() for claim in module.CLAIMS]
COVERED = [pattern for claim in CLAIMS for pattern in claim.covers]
DESCRIPTIVE = [pattern for module in modules() for pattern in module.DESCRIPTIVE]
SOUNDS_LIKE_A_CLAIM = re.compile(r"(^|[._])(pvalue|low|high|interval|verdict|tied|meets)(_|$)")


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.says)
def test_the_rate_is_within_three_standard_errors_of_its_limit(claim):
    rates = {
        name: claim.simulate(name, claim.quick_trials)
        for name in claim.quick_designs or claim.designs
    }
    assert any(rate.trials for rate in rates.values())
    assert {name: rate for name, rate in rates.items() if not claim.limit.admits(rate, 3)} == {}


def outputs(record):
    yield from (f"{record.task}.{name}" for name in flatten(record.figures))
    for name, table in record.tables.items():
        yield from (f"{record.task}.{name}.{column}" for column in table)


def is_entered(name):
    patterns = COVERED if SOUNDS_LIKE_A_CLAIM.search(name) else COVERED + DESCRIPTIVE
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def test_a_new_claim_is_noticed():
    assert is_entered("score.pvalue")
    assert not is_entered("score.is_reliable")
    assert not is_entered("score.n_items_low")


@pytest.fixture
def inputs(tmp_path):
    rng, items = np.random.default_rng(0), np.repeat(np.arange(16), 2)
    signal = rng.normal(size=(16, 3))[items]
    for name, noise in (("a", 0.4), ("b", 1.5)):
        X = np.exp(signal + noise * rng.normal(size=signal.shape) + np.arange(32)[:, None] % 2)
        labels = {
            "subject": items,
            "visit": np.arange(32) % 2,
            "site": items % 2,
            "age": signal[:, 0],
        }
        pd.DataFrame(X).add_prefix("f").assign(**labels).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    uneven = np.repeat(np.arange(14), (15, *[2] * 13))
    pd.DataFrame({"subject": uneven, "x": rng.normal(size=41)}).to_csv(
        tmp_path / "uneven.csv", index=False
    )
    (tmp_path / "subjects.txt").write_text("\n".join(f"sub-{n}" for n in range(6)))
    (tmp_path / "run.py").write_text(
        "import sys, pathlib\nout = pathlib.Path(sys.argv[1])\n"
        "(out / 'same').write_text('x')\n(out / 'differs').write_text(sys.argv[2])\n"
    )
    cells = pd.DataFrame(rng.integers(2, size=(8, 6))).add_prefix("sub-")
    cells.rename(index="file{}".format).to_csv(tmp_path / "matrix.csv", index_label="file")
    return signal, items


TABLE = "session=visit", "exclude=[site,age]"
RUN = "--", sys.executable, "run.py", "{out}", "{condition}", "{subject}"
COMMANDS = [
    ("score", "a.csv", "session=visit", "strata=site", "exclude=[age]", "transform=zscore"),
    *(
        ("score", "a.csv", *TABLE, f"statistic={name}")
        for name in ("discriminability", "icc", "picc", "disco")
    ),
    ("score", "a.csv", *TABLE, "statistic=icc", "statistic.summary=median"),
    ("score", "uneven.csv"),
    ("score", "uneven.csv", "statistic=icc"),
    (
        "rank",
        "a.csv",
        "b.csv",
        "session=visit",
        "study=site",
        "exclude=[age]",
        "transform=raw,zscore",
    ),
    ("variance", "a.csv", "facets=[visit]", "covariates=[age]", "exclude=[site]"),
    ("power", "a.csv", "b.csv", *TABLE, "threshold=0.5", "n_items=20,200", "n_repeats=2"),
    ("power", "a.csv", *TABLE, "correlation=0.3", "budget=500", "target_reliability=0.5"),
    ("simulate", "statistic=discriminability,i2c2", "repetitions=2", "noise=1"),
    (
        "effect",
        "a.csv",
        "b.csv",
        "session=visit",
        "exclude=[site]",
        "phenotype=age",
        "transform=raw,log",
    ),
    ("evaluate", "matrix.csv", "repetitions=2"),
    ("plan", "subjects=subjects.txt", "out=pilot", "ratio=0.9"),
    ("execute", "pilot", "out=study", *RUN),
    ("plan", "study", "subjects=subjects.txt", "ratio=0.9"),
    ("reproduce", "subjects=subjects.txt", "detect=1", *RUN),
    ("predict", "study", "subjects=subjects.txt"),
    ("search", "a.csv", *TABLE, "transform=raw,log", "distance=euclidean,manhattan", "budget=0.6"),
    ("diff", "study/trees/a", "study/trees/b"),
    ("snapshot", "study/trees/a", "out=baseline"),
    ("diff", "baseline", "study/trees/a", "study/trees/b"),
]


def test_every_figure_and_column_is_a_claim_in_the_ledger_or_only_describes(cli, inputs):
    signal, items = inputs
    records = [
        retest.compare(
            signal + items[:, None] % 2, np.sin(np.arange(32)), items, transform="zscore"
        ).to_record(),
        retest.permutation_test(signal, items).to_record(),
    ]
    for command in COMMANDS:
        run = cli(*command)
        assert run.status in (0, 1), run.stderr
        records.append(read_record(run.folder))
    # The demo holds the results of two other tasks.
    assert {command[0] for command in COMMANDS} == BUILT_IN.keys() - {"demo"}
    strangers = {name for record in records for name in outputs(record) if not is_entered(name)}
    assert not strangers, " ".join(sorted(strangers))
