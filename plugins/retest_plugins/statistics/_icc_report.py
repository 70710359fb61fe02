"""What the ICC reports beside its value: the other forms, a table of features, and maps."""

from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.interfaces import MOST_LISTED, Design, Details, count, degrees_of_freedom, listing
from retest_plugins.statistics._blocks import Blocks
from retest_plugins.statistics._icc_table import (
    Columns,
    FeatureTable,
    feature_columns,
    for_the_mean,
    form_columns,
    form_name,
    has_clusters,
)

if TYPE_CHECKING:
    import pandas as pd

    from retest_plugins.statistics.icc import ICC


def complete_rows(design: Design) -> np.ndarray:
    """A mask of the measurements whose item has every session."""
    assert design.sessions is not None
    return design.sizes[design.items] > design.sessions.max()


class Report:
    """`averages` says which of the forms for one measurement and for their mean are listed."""

    def __init__(
        self,
        icc: "ICC",
        blocks: Blocks,
        level: float,
        names: np.ndarray | None,
        averages: tuple[bool, ...],
    ) -> None:
        self.averages = averages
        self.icc, self.model, self.blocks, self.level = icc, icc.model or 1, blocks, level
        self.form, width = form_name(self.model, icc.average), blocks.X.shape[1]
        self.lists_all_forms = width <= MOST_LISTED
        self.names = (
            np.arange(width).astype(str) if names is None and self.lists_all_forms else names
        )

    def details(self) -> Details:
        own = self._columns[self.model]
        own = for_the_mean(own, self.blocks.squares) if self.icc.average else own
        defined = ~np.isnan(own["value"])
        figures: dict[str, Any] = {
            "forms": self._forms,
            "k": float(self.blocks.squares.k),
            "n_undefined_features": int(np.sum(~defined)),
        }
        notes = [*self._design_notes(), *self._undefined_notes(np.flatnonzero(~defined))]
        if has_clusters(self.blocks.design):
            notes.append(
                "A feature's p-value is the larger of the F test's and that of a jackknife over "
                "the clusters."
            )
        listed = ", ".join(f"{form} = {value:.6f}" for form, value in self._forms.items())
        if defined.sum() == 1:
            ratio, pvalue, low, high = (
                own[name][defined].item() for name in ("F", "pvalue", "F_low", "F_high")
            )
            _, df1, df2 = self.blocks.squares.f_test(self.model)
            figures |= {"F": ratio, "F_pvalue": pvalue, "F_interval": [low, high]}
            notes += [
                f"All forms: {listed}.",
                f"F({df1:g}, {df2:g}) = {ratio:.6f}, p = {pvalue:.3g}. The F interval, "
                f"which holds only for normal data, is {low:.6f} to {high:.6f}.",
            ]
        else:
            figures[f"plain_{self.icc.summary}"] = self._forms[self.form]
            notes.append(f"The plain {self.icc.summary} of each form, with its bias: {listed}.")
            if lacking := int(np.isnan(own["low"][defined]).sum()):
                notes.append(
                    f"There is no interval for {count(lacking, 'feature')}: "
                    f"{FeatureTable.NO_INTERVAL}."
                )
        tables = {} if self.names is None else {"features": self._table(self.names)}
        return Details(figures, tables, tuple(notes), self._warning(), self._maps(own))

    @cached_property
    def _by_model(self) -> dict[int, Blocks]:
        """The data of each model that the design allows."""
        design = self.blocks.design
        if design.is_crossed:
            return dict.fromkeys((1, 2, 3), self.blocks)
        if (
            design.sessions is None
            or not design.take(np.flatnonzero(complete_rows(design))).scorable
        ):
            return {1: self.blocks}
        two_way = self.blocks.of(complete_rows(design))
        return {1: self.blocks, 2: two_way, 3: two_way}

    @cached_property
    def _columns(self) -> dict[int, Columns]:
        """Of each model that is listed."""
        found: dict[int, Columns] = {}
        listed = self._by_model if self.lists_all_forms else {self.model: self.blocks}
        for blocks in dict.fromkeys(listed.values()):
            models = [model for model, own in listed.items() if own is blocks]
            df = degrees_of_freedom(self.icc, blocks.design)
            found |= feature_columns(blocks, models, self.model, df, self.level)
        return found

    @cached_property
    def _forms(self) -> dict[str, float]:
        forms = {}
        for average, (model, blocks) in product(self.averages, self._by_model.items()):
            single = self.icc.summarise(blocks.squares.icc(model))
            value = blocks.squares.stepped_up(single) if average else single
            forms[form_name(model, average)] = float(value)
        return forms

    def _table(self, names: np.ndarray) -> "pd.DataFrame":
        import pandas as pd

        forms = {
            form_name(model, average): form_columns(
                columns, self._by_model[model].squares, model, average
            )
            for average in (self.averages if self.lists_all_forms else (self.icc.average,))
            for model, columns in self._columns.items()
        }
        form, feature = np.divmod(np.arange(len(forms) * len(names)), len(names))
        labels = {"feature": pd.Index(names).take(feature), "form": pd.Index(forms).take(form)}
        own = forms[self.form]
        cells = {name: np.concatenate([each[name] for each in forms.values()]) for name in own}
        return pd.DataFrame(labels | cells, copy=False)

    def _maps(self, own: Columns) -> dict[str, np.ndarray]:
        between, total = map(self.blocks.everywhere, self.blocks.squares.variances(self.model))
        return {
            "icc": own["value"],
            **{f"icc_{name}": own[name] for name in ("low", "high", "pvalue", "pvalue_robust")},
            "variance_between": between,
            "variance_within": total - between,
        }

    def _design_notes(self) -> list[str]:
        design, two_way = self.blocks.design, self._by_model.get(2, self.blocks)
        if two_way is self.blocks:
            return []
        lacking = np.delete(design.item_names, design.items[complete_rows(design)])
        return [
            f"The one-way forms use every row, with k0 = {self.blocks.squares.k:.6f}. The two-way "
            f"forms use {count(two_way.design.n_items, 'item')}, and drop those lacking a "
            f"session: {listing(lacking)}."
        ]

    def _undefined_notes(self, features: np.ndarray) -> list[str]:
        if not len(features):
            return []
        named = "" if self.names is None else f": {listing(self.names[features])}"
        return [
            f"{self.form} is undefined for {count(len(features), 'constant feature')}, "
            f"left out of the {self.icc.summary}{named}."
        ]

    def _warning(self) -> str:
        other = form_name(2, self.icc.average)
        agreement = self._forms.get(other, np.nan)
        if not (self.model == 1 and agreement > self._forms[self.form] + 0.05):
            return ""
        return (
            f"{self.form} takes a shift between sessions for noise. On the "
            f"{self._by_model[2].design.n_items:,} items that have every session, "
            f"{other} is {agreement:.2f}."
        )
