"""The paper's claims, checked against our runs."""

import numpy as np
import pandas as pd

from retest_studies.barghi import REAL, SYNTHETIC
from retest_studies.barghi.runs import ALS, ALS_BIASES, AUTHORS, DEFAULT, SAMPLERS
from retest_studies.verdicts import UNTESTED, Claim, verdict

TABLE_ONE = pd.DataFrame(
    [(0.53, 0.97), (0.43, 0.89), (0.88, 0.99), (0.92, 0.99), (0.81, 0.97), (0.65, 0.93), (1, 1)],
    index=pd.Index(SAMPLERS, name="sampler"),
    columns=["sensitivity", "specificity"],
)
"""As published: ALS without biases at a ratio of 0.9, averaged over `IN_TABLE_ONE`."""
VARIED = list(SYNTHETIC)[1:]
IN_TABLE_ONE = ["FS_100files", *VARIED]

NOTES = (
    "The paper's ALS is `nonnegative_als`, which solves Spark's problem without Spark.",
    "Our RFNT samplers keep the stated distributions. The authors' script meets the ratio by "
    "taking files from random subjects, which leaves RFNT-S easy last files to predict. The "
    "rows `authors_rfnt` of Table I do the same.",
    "A prediction above 1.5 counts as 'differs' here. The authors round it to 2, and count an "
    "error.",
    "Sensitivity and specificity are left out of a mean where their class is absent. The authors "
    "count them as 0.",
)


def of_samplers(means: pd.DataFrame) -> pd.DataFrame:
    return means[means["study"] == "samplers"]


def table_one(means: pd.DataFrame) -> pd.DataFrame:
    """Sensitivity and specificity at 0.9: published, and ours for each model."""
    rows = of_samplers(means)
    rows = rows[(rows["ratio"] == 0.9) & rows["matrix"].isin(IN_TABLE_ONE)]
    columns = {"published": TABLE_ONE} | {
        model: rows[rows["factorizer"] == model].groupby("sampler")[TABLE_ONE.columns].mean()
        for model in (ALS.label, DEFAULT, "file_majority", "dummy")
    }
    return pd.concat([table.add_prefix(f"{name}_") for name, table in columns.items()], axis=1)


def _curves(means: pd.DataFrame, model: str, sampler: str = "rfnu") -> pd.DataFrame:
    """Accuracy, matrices × ratios."""
    rows = of_samplers(means)
    rows = rows[(rows["factorizer"] == model) & (rows["sampler"] == sampler)]
    return rows.pivot(index="matrix", columns="ratio", values="accuracy")


def ratios_needed(means: pd.DataFrame) -> pd.DataFrame:
    """The least ratio tried from which the mean accuracy stays at 0.95 or more."""
    needed = {}
    methods = [(m, "rfnu") for m in (ALS.label, ALS_BIASES.label, "file_majority", DEFAULT)]
    for model, sampler in [*methods, (DEFAULT, "adaptive")]:
        stays = (_curves(means, model, sampler) >= 0.95).iloc[:, ::-1].cummin(axis=1)
        needed[f"{model}, {sampler}"] = stays.apply(lambda row: row.index[row].min(), axis=1)
    return pd.DataFrame(needed).reindex(means["matrix"].unique())


def judge(means: pd.DataFrame, published: pd.DataFrame | None) -> list[Claim]:
    als = _curves(means, ALS.label)
    gains = (_curves(means, ALS_BIASES.label) - als).mean(axis=1)
    real, varied = als.index.intersection(list(REAL)), als.index.intersection(VARIED)
    return [
        _follows(als, published),
        *_matches_table_one(means),
        _rfnu_is_best(means),
        _each("Biases help on the real matrices", "gain > 0", gains[real], gains[real] > 0),
        _each("Biases hurt on the synthetic ones", "gain < 0", gains[varied], gains[varied] < 0),
        _enough(means, "Half of the cells give 95% on the real matrices", real, 0.5),
        _enough(means, "85% of the cells give 95% on the synthetic ones", varied, 0.85),
        _three_factors(means),
    ]


def _span(values: pd.Series) -> str:
    return f"{values.min():.3f} to {values.max():.3f}" if len(values) else "not run"


def _each(claim: str, published: str, values: pd.Series, holds: pd.Series) -> Claim:
    ours = f"{_span(values)}; true of {holds.sum()} of {len(holds)}"
    return Claim(claim, published, ours, verdict(*holds))


def _follows(als: pd.DataFrame, published: pd.DataFrame | None) -> Claim:
    claim, target = "The curves of ALS with RFNU", "mean gap ≤ 0.05 synthetic, ≤ 0.10 real"
    if published is None:
        return Claim(claim, target, "needs published_means.csv in data=", UNTESTED)
    theirs = published.query("study == 'samplers' and model == 'als' and sampler == 'rfnu'")
    gaps = als - theirs.pivot(index="matrix", columns="ratio", values="accuracy")
    gaps = gaps.abs().mean(axis=1).dropna()
    real = gaps.index.isin(list(REAL))
    ours = f"{_span(gaps[~real])} synthetic, {_span(gaps[real])} real"
    return Claim(claim, target, ours, verdict(*(gaps <= np.where(real, 0.1, 0.05))))


def _matches_table_one(means: pd.DataFrame) -> list[Claim]:
    table = table_one(means)[[f"{ALS.label}_{name}" for name in TABLE_ONE]]
    complete = set(IN_TABLE_ONE) <= set(means["matrix"])
    rows = [(name, name, name) for name in SAMPLERS] + [
        (f"{name} drawn as by the authors", name, sampler.label)
        for name, sampler in AUTHORS.items()
    ]
    claims = []
    for title, name, sampler in rows:
        theirs, ours = TABLE_ONE.loc[name].to_numpy(), table.loc[sampler].to_numpy()
        claims.append(
            Claim(
                f"Table I within 0.07: {title}",
                "{:.2f} / {:.2f}".format(*theirs),
                "{:.2f} / {:.2f}".format(*ours),
                verdict(*(np.abs(ours - theirs) <= 0.07)) if complete else UNTESTED,
            )
        )
    return claims


def _rfnu_is_best(means: pd.DataFrame) -> Claim:
    rows = of_samplers(means)
    feasible = rows["sampler"].isin(SAMPLERS[:-1]) & rows["matrix"].isin(IN_TABLE_ONE)
    rows = rows[feasible & (rows["factorizer"] == ALS.label)]
    rankings = {
        scope: part.groupby("sampler")["accuracy"].mean().sort_values(ascending=False)
        for scope, part in (("at 0.9", rows[rows["ratio"] == 0.9]), ("over all ratios", rows))
    }
    ours = "; ".join(
        f"{scope}: " + ", ".join(f"{name} {value:.3f}" for name, value in ranking[:2].items())
        for scope, ranking in rankings.items()
    )
    checks = [ranking.index[0] == "rfnu" for ranking in rankings.values()]
    return Claim("RFNU is the best feasible sampler on average", "rfnu", ours, verdict(*checks))


def _enough(means: pd.DataFrame, claim: str, matrices: pd.Index, ratio: float) -> Claim:
    """With or without biases, whichever does better."""
    plain, biased, majority, default = (
        _curves(means, model).loc[matrices, ratio]
        for model in (ALS.label, ALS_BIASES.label, "file_majority", DEFAULT)
    )
    best = np.maximum(plain, biased)
    ours = f"ALS {_span(best)}; file_majority {_span(majority)}; {DEFAULT} {_span(default)}"
    return Claim(claim, "≥ 0.95", ours, verdict(*(best >= 0.95)))


def _three_factors(means: pd.DataFrame) -> Claim:
    rows = means[(means["study"] == "factors") & (means["ratio"] == 0.9)]
    plain = rows[rows["factorizer"].str.fullmatch(rf"{ALS.name}(\(factors=\d+\))?")]
    two, three, fifty = plain.set_index("setting")["accuracy"][[2, 3, 50]]
    return Claim(
        "3 factors are enough for 8 types (2, 3 and 50 factors at 0.9)",
        "0.56, 0.98, 0.98",
        f"{two:.2f}, {three:.2f}, {fifty:.2f}",
        verdict(three >= fifty - 0.05 and three > two),
    )
