"""Fleiss's kappa."""

from dataclasses import dataclass

from retest_plugins.statistics._agreement import Agreement, Scale


@dataclass(frozen=True)
class FleissKappa(Agreement):
    """Fleiss's kappa: agreement on categories beyond chance, among raters who may vary by item.

    (P − Pe)/(1 − Pe), where P is the share of an item's pairs of ratings that agree, and Pe = Σp²
    over the categories' shares of all ratings. If items have unequal numbers of ratings, each
    counts by that number. With two raters it is Scott's pi.
    """

    name = "fleiss_kappa"
    title = "Fleiss's kappa"
    definition = "the agreement of an item's ratings beyond that of two ratings drawn at random"
    reference = (
        "Fleiss (1971), Measuring nominal scale agreement among many raters, "
        "Psychological Bulletin 76:378"
    )

    @property
    def scale(self) -> Scale:
        return "nominal"
