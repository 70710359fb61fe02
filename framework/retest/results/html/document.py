"""One HTML page from a record: the answer, the pictures, the settings and the methods."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from io import BytesIO
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from retest.results.cells import cell_text, flatten, is_real, rows_of
from retest.results.plots.style import Panel
from retest.results.record import Record
from retest.utils.text import printable

_MOST_ROWS, _MOST_SWEEP_ROWS, _MOST_COLUMNS = 250, 5000, 40


def render(record: Record, panels: list[Panel]) -> tuple[str, dict[str, bytes]]:
    """The page, and each figure as SVG and PNG by file name."""
    images = {
        f"{panel.name}.{kind}": _image(panel, kind) for panel in panels for kind in ("svg", "png")
    }
    assets = files("retest.results.html")
    script = (assets / "sort.js").read_text("utf-8")
    template = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    ).from_string((assets / "page.html").read_text("utf-8"))
    most_rows = _MOST_SWEEP_ROWS if record.task == "sweep" else _MOST_ROWS
    settings = flatten(record.provenance.get("config", {}))
    page = template.render(
        record=record,
        title=record.task.replace("study.", "experiment "),
        panels=[
            (panel, b64encode(images[f"{panel.name}.svg"]).decode(), panel.figure.get_figwidth())
            for panel in panels
        ],
        tables=[_table(name, table, most_rows) for name, table in record.tables.items()],
        settings={key: cell_text(v) for key, v in settings.items() if v is not None and v != []},
        provenance=record.provenance,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page, images


def _image(panel: Panel, kind: str) -> bytes:
    image = BytesIO()
    metadata = {"Date": None} if kind == "svg" else None
    panel.figure.savefig(image, format=kind, dpi=160, metadata=metadata)
    panel.figure.set_layout_engine(None)  # The next format need not solve the layout again.
    return image.getvalue()


def _table(name: str, table: pd.DataFrame, most_rows: int) -> dict[str, Any]:
    shown = table.iloc[:most_rows, :_MOST_COLUMNS]
    return {
        "name": name,
        "shape": table.shape,
        "cut": shown.shape != table.shape,
        "columns": list(map(str, shown.columns)),
        "rows": [
            [(cell_text(cell), cell if is_real(cell) else None) for cell in row]
            for row in rows_of(shown)
        ],
    }
