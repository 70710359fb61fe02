"""What the result of `score` says: its answer, its notes and its methods."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from retest.results import features
from retest.results.phrases import estimate_text, number_text, p_text
from retest.utils.text import count, listing

if TYPE_CHECKING:
    from retest.results.score import ScoreResult, Shift

_FORM_PHRASES = {
    "held out": "With each item left out of the fit",
    "by item": "A few items hold most of the pairs. With items counting equally",
}


def notes(result: "ScoreResult") -> tuple[str, ...]:
    return (*result.data_notes, *_design_notes(result), *_feature_notes(result))


def discoveries(result: "ScoreResult") -> tuple[int, int] | None:
    return features.n_discoveries(result.maps, result.confidence_level) if result.maps else None


def _sample(result: "ScoreResult") -> str:
    features = f", {count(result.n_features, 'feature')} each" if result.n_features else ""
    return f"{result.n_measurements:,} measurements of {result.n_items:,} items{features}"


def summary(result: "ScoreResult") -> str:
    title = result.statistic.title + (" within strata" if result.pooled else "")
    title += f", adjusted for {listing(result.covariates)}," if result.covariates else ""
    if result.reason:
        return f"{title} is undefined: {result.reason}."
    estimate = estimate_text(result.value, result.interval, result.confidence_level)
    text = f"{title} is {estimate}, from {_sample(result)}."
    for name, (value, _) in result.other_forms.items():
        other = "undefined" if np.isnan(value) else number_text(value, result.interval)
        text += f" {_FORM_PHRASES[name]}, it is {other}."
    level = "chance" if np.isnan(result.chance) else f"the chance level of {result.chance:z.2g}"
    if not np.isnan(result.pvalue):
        above = result.pvalue <= round(1 - result.confidence_level, 12)
        verdict = "is above" if above else "cannot be shown to be above"
        subject = "The first value" if result.other_forms else "That"
        text += f" {subject} {verdict} {level} ({p_text(result.pvalue)})."
        null = result.null_distribution
        if (
            not above
            and null is not None
            and null.min() < null.max() <= result.tested_value + 1e-11
        ):
            text += " No permutation beat it: a smaller p needs more items or permutations."
    elif not np.isnan(result.chance):
        text += f" Chance is {result.chance:z.2g}."
    if result.pooled:
        text += (
            f" Pooled, where differences between strata pass for differences between items, "
            f"it is {number_text(result.pooled.value, result.pooled.interval)} "
            f"({p_text(result.pooled.pvalue)})."
        )
    if result.shift and result.shift.shown:
        text += _shift_sentence(result, result.shift)
    sentences = [text, *_feature_sentences(result), result.details.warning, result.warning]
    return " ".join(filter(None, sentences))


def _shift_sentence(result: "ScoreResult", shift: "Shift") -> str:
    share = "under 1%" if shift.share < 0.01 else f"about {min(shift.share, 1):.0%}"
    text = (
        f" The sessions differ ({p_text(shift.pvalue)}): a shift that items share makes up "
        f"{share} of the change between repeats."
    )
    if np.isnan(shift.value_within_sessions):
        return text
    value = number_text(shift.value_within_sessions, result.interval)
    return f"{text} With rivals from the repeat's own session, the value is {value}."


def methods(result: "ScoreResult") -> str:
    text = f"Reliability was measured on {_sample(result)}. "
    text += f"{result.statistic.title} is {result.definition}."
    if not result.transform.is_identity:
        text += f" The features were first transformed ({result.transform.label})."
    if result.covariates:
        text += (
            f" The linear effects of {listing(result.covariates)} were removed from each "
            "feature, with the residuals restored to independence (Theil's BLUS)."
        )
    if result.statistic.needs == "distances":
        text += f" The distance was {result.distance.label}."
    if result.pooled:
        text += (
            " Measurements were compared only within their stratum, and strata were weighted "
            "by their numbers of within-item pairs."
        )
    text += (
        f" The {100 * result.confidence_level:g}% interval is from the {result.interval_method}."
    )
    if result.other_forms:
        forms = " and ".join(result.other_forms)
        text += f" It was widened to hold the interval of the value {forms}."
    if result.tester:
        text += f" The p-value is from {result.test_method or f'the test {result.tester.label!r}'}."
    if discoveries(result):
        text += " Features' p-values were adjusted by Benjamini and Hochberg's method."
    return text


def _design_notes(result: "ScoreResult") -> list[str]:
    if result.items is None:
        return []
    notes, sizes = [], result.items["n_measurements"]
    if len(once := result.items.loc[sizes == 1, "item"]):
        notes.append(f"{count(len(once), 'item')} had no repeat: {listing(once)}.")
    if (repeats := sizes[sizes > 1]).nunique() > 1:
        notes.append(
            f"Unbalanced: repeated items have {repeats.min()} to {repeats.max()} measurements."
        )
    if len(result.split_items):
        notes.append(
            "Repeats in different strata were not compared, which affects "
            f"{count(len(result.split_items), 'item')}: {listing(result.split_items)}."
        )
    if result.means_removed:
        notes.append(
            "Removing session means makes measurements of different sessions look alike, so a "
            "value that compares them is raised even on noise."
        )
    if result.measurements is None and not result.statistic.takes_categories:
        notes.append(
            "With this much data, only the statistic 'discriminability' looks for "
            "mislabelled or broken measurements."
        )
    if result.measurements is not None and (flagged := result.measurements["flag"] != "").any():
        notes.append(_flags_note(result.measurements[flagged]))
    return notes


def _feature_sentences(result: "ScoreResult") -> list[str]:
    sentences, level = [], result.confidence_level
    if result.agreement is not None and result.n_features == 1 and result.statistic.per_feature:
        sentences.append(features.error_sentence(result.agreement, level, _units(result)))
    if found := discoveries(result):
        sentences.append(
            f"At a false discovery rate of {100 * (1 - level):.3g}%, {found[0]:,} of "
            f"{found[1]:,} features {'is' if found[0] == 1 else 'are'} above chance."
        )
    if result.maps and result.keep is not None:
        sentences.append(features.kept_sentence(result.maps, result.keep))
    return sentences


def _feature_notes(result: "ScoreResult") -> list[str]:
    notes = []
    if result.keep is not None:
        notes.append(features.selection_note(result.keep, result.confidence_level))
    if result.has_agreement:
        transform = "" if result.transform.is_identity else result.transform.label
        notes.append(
            features.agreement_note(result.compared_sessions, transform, bool(result.covariates))
        )
    return notes


def _units(result: "ScoreResult") -> str:
    transform = result.transform
    units = "In the measure's units" if transform.is_identity else f"After '{transform.label}'"
    return f"{units}, and without that adjustment" if result.covariates else units


def _flags_note(flagged: pd.DataFrame) -> str:
    named = [
        f"item '{row.item}' at {row.source} ({': '.join(filter(None, [row.flag, row.detail]))})"
        for row in flagged.sort_values("discriminability", kind="stable").head(5).itertuples()
    ]
    if len(flagged) > len(named):
        named.append("and more in the table of measurements")
    return f"Check {count(len(flagged), 'measurement')}, all kept: {'; '.join(named)}."
