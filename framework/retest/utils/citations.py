"""The sources that more than one method or task cites."""

from typing import Any

BARGHI = (
    "Barghi, Scaria, Salari and Glatard (2018), Predicting computational reproducibility of data "
    "analysis pipelines in large population studies using collaborative filtering, IEEE Big Data"
)
BRIDGEFORD = (
    "Bridgeford et al. (2021), PLOS Computational Biology, doi:10.1371/journal.pcbi.1009279"
)
SZEKELY_RIZZO = (
    "Székely and Rizzo (2014), Partial distance correlation with methods for dissimilarities, "
    "Annals of Statistics"
)


def references(*sources: Any) -> tuple[str, ...]:
    """Each citation once, from components or as given."""
    cited = (source if isinstance(source, str) else source.reference for source in sources)
    return tuple(dict.fromkeys(filter(None, cited)))
