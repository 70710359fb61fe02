"""From a partly computed matrix to a verdict on each file."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.errors import InputError
from retest.interfaces import Factorizer, is_binary
from retest.registry import resolve
from retest.reproducibility.divergence import (
    PREDICTED_ABSENT,
    PREDICTED_DIFFERS,
    PREDICTED_SAME,
    UNCOMPARED,
    Divergence,
    cell_codes,
)
from retest.reproducibility.predict.merging import files_done
from retest.reproducibility.predict.prediction import forecast
from retest.reproducibility.predict.ranges import differing_range
from retest.reproducibility.verdict_wording import VERDICTS, overview, verdict_sentences
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI, references
from retest.utils.text import count, listing

if TYPE_CHECKING:
    import pandas as pd

_FEW_WHOLE = 5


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

    def files(self) -> "pd.DataFrame":
        """A verdict and its range say what was observed. No prediction changes them."""
        import pandas as pd

        known = self.known
        different, same = np.sum(known.values > 0, axis=1), np.sum(known.values == 0, axis=1)
        uncompared = np.isin(known.states, UNCOMPARED).sum(axis=1)
        predicted = self.predicted.sum(axis=1)
        verdict = np.select(
            [
                (different > 0) & (same > 0),
                different > 0,
                (same == 0) | (uncompared > 0),
                predicted > 0,
            ],
            ["depends_on_subject", "not_reproducible", "unknown", "no_difference_seen"],
            "reproducible",
        )
        low, high = differing_range(known)
        return pd.DataFrame(
            {
                "file": known.files,
                "verdict": verdict,
                "observed": different + same,
                "observed_different": different,
                "differing_low": low,
                "differing_high": high,
                "predicted": predicted,
                "predicted_different": np.sum(self.predicted & (self.calls == 1), axis=1),
                "not_compared": uncompared,
                "expected_errors": self.doubt.sum(axis=1),
            }
        )

    def to_record(self) -> Record:
        import pandas as pd

        known, predicted, files = self.known, self.predicted, self.files()
        calls, skipped = self.calls, predicted & (self.written < 0.5)
        called = self._filled(calls)
        called.states[skipped] = CellState.ABSENT
        divergence = Divergence.of(called)
        subjects = divergence.subjects()
        first = divergence.diverges.argmax(axis=0), np.arange(len(known.subjects))
        source = np.where(predicted[first], "predicted", "observed")
        subjects.insert(3, "source", np.where(divergence.diverges.any(axis=0), source, ""))
        subjects["files_done"] = files_done(known)
        subjects["expected_errors"] = self.doubt.sum(axis=0)
        words = np.array(
            ["observed", "predicted", *(s.name.lower() for s in list(CellState)[2:])], object
        )
        sources = pd.DataFrame(
            np.where(self.fallback, "fallback", words[known.states]), columns=list(known.subjects)
        )
        sources.insert(0, "file", known.files, allow_duplicates=True)

        errors, n_predicted = float(self.doubt.sum()), int(predicted.sum())
        n_observed = int(np.sum(known.values >= 0))
        sentences = [verdict_sentences(files, len(known.subjects)), Divergence.of(known).sentence()]
        if n_predicted:
            sentences.append(
                f"{count(n_observed, 'cell')} observed, {n_predicted:,} predicted"
                + (f"; expected number of errors: {_about(errors)}." if errors > 0 else ".")
            )
        codes = np.select(
            [skipped, calls > 0], [PREDICTED_ABSENT, PREDICTED_DIFFERS], PREDICTED_SAME
        )
        probabilities = self._filled(self.probabilities).to_frame()
        tables = {
            "overview": overview(files),
            "verdicts": files,
            "matrix": probabilities,
            "observed": known.to_frame(),
            "sources": sources,
            "subjects": subjects,
        }
        if self.sizes is not None:
            tables |= {
                "matrix": self._filled(self.sizes).to_frame(),
                "probabilities": probabilities,
            }
        return Record(
            "predict",
            " ".join(filter(None, sentences)),
            {
                "expected_errors": errors,
                "n_observed": n_observed,
                "n_predicted": n_predicted,
                "n_fallback": int(self.fallback.sum()),
                **{f"n_{word}": int(np.sum(files["verdict"] == word)) for word in VERDICTS},
                "n_files": len(known.files),
                "n_subjects": len(known.subjects),
            },
            tables,
            {"cells": np.where(predicted, codes, cell_codes(known)).astype(np.int8)},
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

    def _notes(self, subjects: "pd.DataFrame") -> list[str]:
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
        if uncompared := int(np.isin(self.known.states, UNCOMPARED).sum()):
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


def _about(errors: float) -> str:
    return f"{errors:,.0f}" if errors >= 10 else f"{errors:.2g}"


def predict_files(
    known: FileMatrix, *, factorizer: str | Factorizer = "propagation", rng: int | None = None
) -> Verdicts:
    """Fill the empty cells, and say of each file whether it is reproducible."""
    model: Factorizer = resolve("factorizer", factorizer)
    if np.any(known.values < 0):
        raise InputError("The matrix has negative cells. Give 0 and 1, or sizes of 0 and more.")
    empty = known.states == CellState.NOT_COMPUTED
    has_value = empty | ~np.isnan(known.values)
    # Whether a subject has a file tells which branch it took, so that is a row of its own.
    absent = known.states == CellState.ABSENT
    optional = np.flatnonzero(absent.any(axis=1))
    branches = np.where(empty, np.nan, ~absent)[optional]
    added = optional + np.arange(len(optional))
    sizes = None
    if not is_binary(known.values):
        filled = forecast(known, factorizer=model, rng=rng)
        sizes = np.where(has_value, filled.values.clip(0), np.nan)
    differs = np.insert(np.sign(known.values), optional, branches, axis=0)
    filled = forecast(differs, factorizer=model, rng=rng)
    written = np.ones(empty.shape)
    written[optional] = filled.values[added]
    probabilities = np.where(has_value, np.delete(filled.values, added, axis=0), np.nan)
    fallback = np.delete(filled.fallback, added, axis=0) & empty
    return Verdicts(known, probabilities, written, sizes, fallback, model)
