"""Words for values that allow for covariates or for runs."""

from collections.abc import Sequence

from retest.utils.text import listing

ACROSS_RUNS = (
    "Only runs of different sessions counted as repeats, and each session counted once, however "
    "many runs it had. "
)


def adjusted_title(title: str, covariates: Sequence[str]) -> str:
    """As the subject of a sentence."""
    return f"{title}, adjusted for {listing(covariates)}," if covariates else title


def adjustment_methods(covariates: Sequence[str]) -> str:
    if not covariates:
        return ""
    return (
        f"The linear effects of {listing(covariates)} were removed from each feature, with the "
        "residuals restored to independence (Theil's BLUS). "
    )
