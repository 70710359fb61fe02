"""A candidate of a ranking."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.interfaces import Dataset, Statistic
from retest.reliability.inputs import DistanceLike, TransformLike, as_transform, dataset
from retest.reliability.supervised import UNSEEN_HALF, Bystander
from retest.utils.text import listing


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Measurements with a transform and a distance."""

    name: str
    studies: Mapping[str, Measurements]
    """Its measurements in each study, row for row those of the other pipelines: see `match`."""
    transform: TransformLike = None
    distance: DistanceLike = "euclidean"
    stages: Mapping[str, str] = field(default_factory=dict)
    """The option that it takes at each stage."""
    covariates: tuple[str, ...] = ()
    """Those of the measurements' covariates to take out of the features, within each study."""

    def dataset(self, study: str, statistic: Statistic | None = None) -> Dataset:
        return dataset(
            self.studies[study],
            transform=self.transform,
            distance=self.distance,
            covariates=self.covariates,
            statistic=statistic,
        )

    @property
    def removes_session_means(self) -> bool:
        return any(map(as_transform(self.transform).uses_sessions, self.studies.values()))

    def place(self, study: str) -> str:
        return f"Pipeline '{self.name}'" + (f" in '{study}'" if study else "")

    @contextmanager
    def named_in_errors(self, study: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"{self.place(study)}: {error}") from None


def on_same_items(pipelines: Sequence[Pipeline]) -> tuple[Sequence[Pipeline], list[str]]:
    """If one learns from the item labels, all are scored on the items that it does not see."""
    if not any(as_transform(p.transform).is_supervised for p in pipelines):
        return pipelines, []
    return [replace(p, transform=[p.transform, Bystander()]) for p in pipelines], [UNSEEN_HALF]


def data_notes(pipelines: Sequence[Pipeline]) -> list[str]:
    """The notes of their measurements, each with those that it is about unless that is all."""
    owners: dict[str, list[str]] = {}
    parts = [(p, study) for p in pipelines for study in p.studies]
    for pipeline, study in parts:
        for note in dict.fromkeys(pipeline.studies[study].notes):
            owners.setdefault(note, []).append(f"{pipeline.name}/{study}".removesuffix("/"))
    return [
        note if len(own) == len(parts) else f"{listing(own, 3)}: {note}"
        for note, own in owners.items()
    ]
