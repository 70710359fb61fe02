"""GraphML."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np

from retest.interfaces import (
    Graph,
    InputError,
    Reader,
    check_values,
    import_extra,
    listing,
    read_bytes,
)

_BYTES_PER_ELEMENT = 1000  # in the tree of the XML, and then in the graph


@dataclass(frozen=True)
class GraphML(Reader):
    """A GraphML graph, weighted by the edge attribute `weight`, or by its only one."""

    name = "graphml"
    suffixes = (".graphml", ".graphml.gz")

    weight: str | None = None

    def read(self, path: Path) -> Graph:
        networkx = import_extra("networkx", "graphml", path)
        markup = read_bytes(path)
        elements = markup.count(b"<edge") + markup.count(b"<node")
        check_values(path, elements, _BYTES_PER_ELEMENT, rows=elements)
        graph = networkx.read_graphml(BytesIO(markup))
        defaults = graph.graph.get("edge_default", {})
        edges = [(u, v, defaults | data) for u, v, data in graph.edges(data=True)]
        known = sorted({key for _, _, data in edges for key in data} - {"id"})
        weight = self.weight or (known[0] if len(known) == 1 else "weight")
        if edges and weight not in known and (known or self.weight):
            raise InputError(
                f"{path} has no edge attribute '{weight}'. Choose among {listing(known)} "
                "with reader=graphml reader.weight=NAME."
            )
        return Graph(
            np.array([u for u, _, _ in edges], str),
            np.array([v for _, v, _ in edges], str),
            np.array([data.get(weight, np.nan) if known else 1 for _, _, data in edges], float),
            list(graph),
        )
