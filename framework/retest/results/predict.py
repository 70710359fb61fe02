"""The results of `forecast` and `predict_files`: what was seen, and what that leaves open."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retest.interfaces import CellState, Factorizer, FileMatrix
from retest.results import divergence
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI, references
from retest.utils.text import count, listing

_VERDICTS = {
    "reproducible": "reproducible, with every subject observed",
    "no_difference_seen": "with no difference seen, in {among} (up to {most:,} may differ, at 95%)",
    "not_reproducible": "different in every subject compared",
    "depends_on_subject": "different in some subjects and the same in others",
    "unknown": "unknown",
}
_DIFFERENT_SO_FAR = "different wherever observed, in {among} (at least {fewest:,} differ, at 95%)"
_FEW_WHOLE = 5


@dataclass(frozen=True, eq=False)
class Forecast:
    """A filled matrix and how far to trust it. Arrays are files × subjects."""

    values: np.ndarray
    """The known values; elsewhere the probability of a difference, or its expected size."""
    observed: np.ndarray
    fallback: np.ndarray
    """The cells of files and subjects of which nothing is known, filled with a mean."""
    binary: bool
    expected_errors: float
    """Σ min(p, 1 − p). NaN for sizes, and for a factorizer that gives no true probabilities."""


@dataclass(frozen=True, eq=False)
class Verdicts(Result):
    """Only empty cells are predicted: one-sided, unreadable and absent files stay as they are."""

    known: FileMatrix
    probabilities: np.ndarray
    """That a cell differs. 0 or 1 where it was observed, NaN where it has no value."""
    written: np.ndarray
    """The chance that the subject has this file at all. `probabilities` take it that it has."""
    sizes: np.ndarray | None
    fallback: np.ndarray
    factorizer: Factorizer
    differing_low: np.ndarray
    differing_high: np.ndarray
    """The ends of each file's 95% range for the number of subjects in which it differs."""

    @property
    def predicted(self) -> np.ndarray:
        return self.known.states == CellState.NOT_COMPUTED

    @property
    def doubt(self) -> np.ndarray:
        """The chance that a cell is called wrongly."""
        chance = np.minimum(self.probabilities, 1 - self.probabilities) * self.written
        return np.where(self.predicted, chance if self.factorizer.calibrated else np.nan, 0)

    @property
    def calls(self) -> np.ndarray:
        """1 or 0, or NaN for a cell that has no value or is probably not written."""
        has_value = ~np.isnan(self.probabilities) & (self.written >= 0.5)
        return np.where(has_value, self.probabilities > 0.5, np.nan)

    def _filled(self, values: np.ndarray) -> FileMatrix:
        states = np.where(self.predicted, CellState.COMPUTED, self.known.states)
        return replace(self.known, values=values, states=states)

    def files(self) -> pd.DataFrame:
        """A verdict and its range say what was observed. No prediction changes them."""
        known = self.known
        different, same = np.sum(known.values > 0, axis=1), np.sum(known.values == 0, axis=1)
        uncompared = np.isin(known.states, divergence.UNCOMPARED).sum(axis=1)
        predicted = self.predicted.sum(axis=1)
        first_that_holds = {
            "depends_on_subject": (different > 0) & (same > 0),
            "not_reproducible": different > 0,
            "unknown": (same == 0) | (uncompared > 0),
            "no_difference_seen": predicted > 0,
        }
        verdict = np.select([*first_that_holds.values()], [*first_that_holds], "reproducible")
        return pd.DataFrame(
            {
                "file": known.files,
                "verdict": verdict,
                "observed": different + same,
                "observed_different": different,
                "differing_low": self.differing_low,
                "differing_high": self.differing_high,
                "predicted": predicted,
                "predicted_different": np.sum(self.predicted & (self.calls == 1), axis=1),
                "not_compared": uncompared,
                "expected_errors": self.doubt.sum(axis=1),
            }
        )

    def to_record(self) -> Record:
        known, predicted, files = self.known, self.predicted, self.files()
        called = self._filled(self.calls)
        skipped = predicted & (self.written < 0.5)
        called.states[skipped] = CellState.ABSENT
        subjects = self._subjects(called)
        cells = divergence.cell_codes(known)
        cells[predicted] = divergence.PREDICTED_SAME
        cells[predicted & (called.values > 0)] = divergence.PREDICTED_DIFFERS
        cells[skipped] = divergence.PREDICTED_ABSENT

        errors, n_predicted = float(self.doubt.sum()), int(predicted.sum())
        n_observed = int(np.sum(known.values >= 0))
        overview, seen = _overview(files, len(known.subjects))
        summary = f"{seen} {divergence.divergence_sentence(known)}".strip()
        if n_predicted:
            about = f"{errors:,.0f}" if errors >= 10 else f"{errors:.2g}"
            summary += f" {count(n_observed, 'cell')} observed, {n_predicted:,} predicted"
            summary += f"; expected number of errors: {about}." if errors > 0 else "."
        figures = {
            "expected_errors": errors,
            "n_observed": n_observed,
            "n_predicted": n_predicted,
            "n_fallback": int(self.fallback.sum()),
            **{f"n_{word}": int(np.sum(files["verdict"] == word)) for word in _VERDICTS},
            "n_files": len(known.files),
            "n_subjects": len(known.subjects),
        }
        tables = {
            "overview": overview,
            "verdicts": files,
            "matrix": self._filled(self.probabilities).to_frame(),
            "observed": known.to_frame(),
            "sources": self._sources(),
            "subjects": subjects,
        }
        if self.sizes is not None:
            tables["probabilities"] = tables["matrix"]
            tables["matrix"] = self._filled(self.sizes).to_frame()
        return Record(
            "predict",
            summary,
            figures,
            tables,
            {"cells": cells},
            notes=[*self._notes(subjects), *known.notes],
            methods=(
                f"Of {count(len(known.files), 'file')} × {count(len(known.subjects), 'subject')}, "
                f"{count(n_observed, 'pair')} of files were compared between two conditions. The "
                f"other {n_predicted:,} were predicted by the model {self.factorizer.label}, and "
                "called different where the probability was above 0.5. A file was called "
                "reproducible only if it was observed for every subject and differed for none, "
                "and not reproducible if it differed for every subject observed. The 95% range "
                "for the number of subjects in which a file differs inverts the hypergeometric "
                "test, with the observed subjects weighted by the unobserved ones whose earlier "
                "files were most like theirs."
            ),
            references=references(BARGHI, self.factorizer),
        )

    def _subjects(self, called: FileMatrix) -> pd.DataFrame:
        table, firsts = divergence.subject_table(called), divergence.first_divergences(called)
        guessed = self.predicted[firsts, np.arange(len(firsts))]
        source = np.select([firsts < 0, guessed], ["", "predicted"], "observed")
        table.insert(table.columns.get_loc("first_divergence") + 1, "source", source)
        return table.assign(files_done=self.known.files_done, expected_errors=self.doubt.sum(0))

    def _sources(self) -> pd.DataFrame:
        renamed = {CellState.COMPUTED: "observed", CellState.NOT_COMPUTED: "predicted"}
        words = np.array([renamed.get(state, state.name.lower()) for state in CellState], object)
        cells = np.where(self.fallback, "fallback", words[self.known.states])
        table = pd.DataFrame(cells, columns=list(self.known.subjects))
        table.insert(0, "file", self.known.files, allow_duplicates=True)
        return table

    def _notes(self, subjects: pd.DataFrame) -> list[str]:
        notes = []
        doubtful = subjects[subjects["expected_errors"] > 0].nlargest(3, "expected_errors")
        if doubtful["expected_errors"].sum() >= 0.05:
            notes.append(
                f"Run next: {listing(doubtful['subject'])}. Finishing them settles at least "
                f"{doubtful['expected_errors'].sum():.1f} of the expected errors. `retest plan` "
                "on this result, with a higher ratio=, plans a whole round."
            )
        if self.predicted.any():
            notes.append(
                "The ranges take it that the subjects were chosen at random or by `retest plan`. "
                "They do not hold for, say, the first few of a list that is sorted by site."
            )
        reached = int(np.sum(~self.predicted[-1]))
        if self.factorizer.calibrated and reached < min(_FEW_WHOLE, len(self.known.subjects)):
            notes.append(
                f"Only {count(reached, 'subject')} reached the last file. With fewer than "
                f"{_FEW_WHOLE}, the expected number of errors is rough."
            )
        if not self.factorizer.calibrated:
            notes.append(
                f"'{self.factorizer.name}' gives scores, not probabilities, so the number of "
                "errors cannot be estimated."
            )
        if self.fallback.any():
            notes.append(
                f"{count(int(self.fallback.sum()), 'cell')} of subjects or files with no value at "
                "all were filled with a mean. sources.csv marks them 'fallback'."
            )
        if uncompared := int(np.isin(self.known.states, divergence.UNCOMPARED).sum()):
            notes.append(
                f"{count(uncompared, 'cell')} on one side only or unreadable were neither learnt "
                "from nor predicted. A file with such a cell is never called reproducible."
            )
        if np.any(self.predicted & (self.written < 1)):
            notes.append(
                "Some files are written for some subjects only. A predicted cell of one is the "
                "chance that it differs if it is written."
            )
        if self.sizes is not None:
            notes.append(
                "The matrix holds sizes, not only 0 and 1. matrix.csv has the expected sizes, and "
                "probabilities.csv the chances that they are above 0."
            )
        return notes


def _overview(files: pd.DataFrame, n_subjects: int) -> tuple[pd.DataFrame, str]:
    """A row per verdict, whose range spans those of its files; and the same as a sentence."""
    rows, parts = [], []
    for verdict, phrase in _VERDICTS.items():
        own = files[files["verdict"] == verdict]
        if own.empty:
            continue
        observed = _span(own["observed"].min(), own["observed"].max())
        fewest, most = own["differing_low"].min(), own["differing_high"].max()
        rows.append((verdict, len(own), observed, _span(fewest, most), listing(own["file"], 3)))
        if verdict == "not_reproducible" and own["predicted"].any():
            phrase = _DIFFERENT_SO_FAR
        among = f"{observed} of {count(n_subjects, 'subject')}"
        parts.append(f"{len(own):,} {phrase.format(among=among, fewest=fewest, most=most)}")
    columns = ["verdict", "n_files", "subjects_observed", "subjects_differing", "files"]
    sentence = f"Of {count(len(files), 'file')}: {'; '.join(parts)}."
    return pd.DataFrame(rows, columns=columns), sentence


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"
