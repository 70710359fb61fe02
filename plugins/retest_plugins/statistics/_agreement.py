"""What the kappas and alpha share: 1 − the observed disagreement / that expected by chance."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from retest.interfaces import (
    Design,
    Details,
    Jackknife,
    OwnInterval,
    Prepared,
    PreparedStatistic,
    check_values,
    degrees_of_freedom,
    group_sums,
    progress,
    split_by,
)

Scale = Literal["nominal", "linear", "quadratic", "ordinal"]
_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class Agreement(PreparedStatistic):
    """Each rating is a point, and the disagreement of two is their squared distance.

    Both disagreements then come from sums over items. Several features are pooled by adding up
    each of the two.
    """

    needs = "features"
    takes_categories = True
    scale_free = True
    bounds = (-np.inf, 1.0)
    bias = "allowed for"
    undefined_when = "all ratings are of one category"

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @property
    def needs_order(self) -> bool:
        return self.scale != "nominal"

    def chance(self, design: Design) -> float:
        return 0.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * (sizes > 1)

    def terms(self, moments: np.ndarray, design: Design) -> np.ndarray:
        """Items × … × features × terms, from rows × … × features × (1, |point|², the point)."""
        sums = item_sums(moments, design.items)
        sums *= sums[..., :1] > 1
        within = _spread(sums) / np.maximum(sums[..., 0] - 1, 1)
        return np.concatenate([within[..., None], sums], axis=-1)

    def disagreements(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected for each feature, from the sum of items' terms."""
        return totals[..., 0], _spread(totals[..., 1:]) / np.maximum(
            self.n_others(totals[..., 1]), 1
        )

    def n_others(self, n_ratings: np.ndarray) -> np.ndarray:
        """How many ratings chance may pair with a given one."""
        return n_ratings

    def prepare(self, data: np.ndarray, design: Design) -> Prepared:
        return (_Reranked if self.scale == "ordinal" else _Ratings)(self, data, design)


def item_sums(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return group_sums(values.reshape(len(values), -1), codes).reshape(-1, *values.shape[1:])


def _spread(sums: np.ndarray) -> np.ndarray:
    """The squared distances of all ordered pairs, from summed moments."""
    squares = sums[..., 0] * sums[..., 1]
    spread = squares - np.einsum("...d,...d->...", sums[..., 2:], sums[..., 2:])
    return 2 * spread * (spread > 1e-13 * squares)


def _points(X: np.ndarray, design: Design, scale: Scale) -> np.ndarray:
    """Rows × features × coordinates."""
    from scipy.stats import rankdata

    if scale == "ordinal":  # the mid-ranks among the ratings that have a partner
        given = ~np.isnan(X)
        paired = group_sums(1.0 * given, design.items)[design.items] > 1
        X = rankdata(np.where(paired, X, np.nan), axis=0, nan_policy="omit")
    if scale in ("ordinal", "quadratic"):
        return (X - np.nan_to_num(np.fmin.reduce(X)))[..., None]
    levels = np.unique(X[~np.isnan(X)])
    check_values(f"A table of {len(levels):,} categories", X.size * len(levels), bytes_each=48)
    if scale == "nominal":
        return 1.0 * (X[..., None] == levels)
    return (X[..., None] >= levels[1:]) * np.sqrt(np.diff(levels))


class _Ratings(Prepared):
    statistic: Agreement

    @cached_property
    def _moments(self) -> np.ndarray:
        points = _points(self.data, self.design, self.statistic.scale)
        squares = np.sum(points**2, axis=-1, keepdims=True)
        moments = np.concatenate([np.ones_like(squares), squares, points], axis=-1)
        moments[np.isnan(self.data) | np.isnan(squares[..., 0])] = 0
        return moments

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.statistic.terms(self._moments, self.design)

    def _pooled(self, totals: np.ndarray) -> Any:
        observed, expected = (each.sum(axis=-1) for each in self.statistic.disagreements(totals))
        return 1 - np.maximum(observed, 0) / np.where(expected > 0, expected, np.nan)

    @cached_property
    def value(self) -> float:
        return float(self._pooled(self._terms.sum(axis=0)))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        step, values = max(1, _BATCH_CELLS // max(self._moments.size, self._terms.size)), []
        for start in range(0, len(orders), step):
            terms = self.statistic.terms(self._moments[orders[start : start + step].T], self.design)
            values.append(self._pooled(terms.sum(axis=0)))
        return np.concatenate(values)

    def without_items(self) -> np.ndarray:
        if self.design.n_items == 2:
            return np.full(2, np.nan)
        return self._pooled(self._terms.sum(axis=0) - self._terms)

    def without_clusters(self) -> np.ndarray:
        lost = item_sums(self._terms, self.design.unit_of_item)
        return self._pooled(lost.sum(axis=0) - lost)

    def _jackknife(self) -> Jackknife:
        df = degrees_of_freedom(self.statistic, self.design)
        return Jackknife(self.value, self.without_clusters(), "item", df)

    def _with_item(self, ratings: np.ndarray) -> "_Ratings":
        """With one more item, whose raters give these rows of ratings in turn."""
        design = self.design
        like = np.flatnonzero(design.items == design.sizes.argmax())
        if design.sessions is not None:
            like = like[np.argsort(design.sessions[like])]
        items = np.append(design.items, np.full(len(like), -1))
        sessions = (
            None if design.sessions is None else np.append(design.sessions, design.sessions[like])
        )
        more = Design.of(items, sessions, np.append(design.units, np.full(len(like), -1)))
        added = ratings[np.arange(len(like)) % len(ratings)]
        return type(self)(self.statistic, np.vstack([self.data, added]), more)

    def interval(self, confidence_level: float) -> OwnInterval | None:
        """A sample may hold no agreement on a rare category, or no disagreement at all. Its
        jackknife then looks sure. So each end allows for one more item of the unseen kind."""
        own = self._jackknife()
        if not own.is_testable:
            return None
        nominal = not self.statistic.needs_order
        usual, near, rare = np.transpose([_landmarks(column, nominal) for column in self.data.T])
        split, agreed = (self._with_item(np.array(rows)) for rows in ([usual, near], [rare]))
        lower, upper = (more._jackknife().interval(confidence_level) for more in (split, agreed))
        # On a scale, a rare large disagreement weighs as an outlier does in a variance.
        bounds = own.bounds if nominal else self.statistic.bounds
        plain = replace(own, bounds=bounds).interval(confidence_level)
        low = max(np.fmin(plain.low, lower.low), min(-1.0, own.value))
        high = min(np.fmax(plain.high, upper.high), 1.0)
        method = "jackknife, widened to allow for one more item that agrees or disagrees"
        return OwnInterval((float(low), float(high)), method)

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        import pandas as pd

        ratings = self.data[~np.isnan(self.data)]
        warning = ""
        if not self.statistic.needs_order and len(np.unique(ratings)) > max(10, len(ratings) / 2):
            warning = (
                "Most values occur once, yet each counts as a category. For amounts, use 'icc'."
            )
        if self.data.shape[1] == 1:
            return Details(warning=warning)
        values = self._pooled(self._terms.sum(axis=0)[:, None])
        names = np.arange(len(values)).astype(str) if feature_names is None else feature_names
        table = pd.DataFrame({"feature": names, "value": values})
        note = "The features are pooled: their observed and expected disagreements are added up."
        return Details(tables={"by_feature": table}, notes=(note,), warning=warning)


def _landmarks(ratings: np.ndarray, nominal: bool) -> tuple[float, float, float]:
    """The commonest category, the one likeliest to be mistaken for it, and the most unusual."""
    levels, counts = np.unique(ratings[~np.isnan(ratings)], return_counts=True)
    if len(levels) < 2:
        return (levels[0] if len(levels) else np.nan,) * 3
    order = np.argsort(-counts, kind="stable")
    usual, others = levels[order[0]], levels[order[1:]]
    if nominal:
        return usual, others[0], others[-1]
    remote = np.abs(levels - np.average(levels, weights=counts))
    return usual, others[np.abs(others - usual).argmin()], levels[remote.argmax()]


class _Reranked(_Ratings):
    """Ranks move when items are left out, and when other ratings are left without a partner."""

    def _afresh(self, X: np.ndarray, design: Design) -> float:
        return _Ratings(self.statistic, X, design).value if design.scorable else np.nan

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        if self._moments[..., 0].all():
            return super().permuted(orders)
        return np.array([self._afresh(self.data[order], self.design) for order in orders])

    def without_items(self) -> np.ndarray:
        return self._without(self.design.items)

    def without_clusters(self) -> np.ndarray:
        return self._without(self.design.units)

    def _without(self, units: np.ndarray) -> np.ndarray:
        """Units with the same ratings leave the same value, and a few categories allow few such."""
        known, values, items = dict[Any, float](), [], self.design.items
        for unit, own in enumerate(progress(split_by(units), "Jackknife")):
            ratings = (self.data[items == item] for item in np.unique(items[own]))
            key = tuple(sorted(np.sort(each, axis=0).tobytes() for each in ratings))
            if key not in known:
                rows = np.flatnonzero(units != unit)
                known[key] = self._afresh(self.data[rows], self.design.take(rows))
            values.append(known[key])
        return np.array(values)

    def without_measurements(self) -> np.ndarray:
        return Prepared._without(self, np.arange(len(self.design)))
