"""Makes MLflow match a result folder. Doing it again, or after a kill, adds no duplicate."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retest.app.folders import FIGURES, REPORT
from retest.app.job import digest
from retest.app.tracking.store import Store
from retest.io.records import RESULT, read_record, record_files
from retest.progress import progress
from retest.record import Record
from retest.tables import cell_text, flatten, is_number, scalar_figures

if TYPE_CHECKING:
    from mlflow.entities import Run

_ID, _REVISION, _SERIES, _SLOT = "retest.id", "retest.revision", "retest.series", "retest.slot"
_PARENT = "mlflow.parentRunId"
_LONGEST_KEY, _LONGEST_VALUE = 250, 6000
_STATUSES = {"done": "FINISHED", "skipped": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class _Entry:
    """A run as it should stand in MLflow."""

    id: str
    name: str
    record: Record
    status: str = "done"
    tags: dict[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()

    @property
    def revision(self) -> str:
        """Changes when there is something new to log."""
        return digest([self.record.provenance["id"], self.tags, [f.name for f in self.files]])


def mirror(store: Store, folder: Path) -> int:
    """Log a result, or a sweep with a child per job. Returns the number of runs added."""
    record = read_record(folder, tables=False)
    drawn = [folder / REPORT, *sorted((folder / FIGURES).glob("*.png"))]
    files = (*record_files(folder), *filter(Path.exists, drawn))
    tags = {"retest.folder": str(folder.absolute())}
    if record.task == "sweep":
        return _mirror_sweep(store, folder, record, tags, files)
    config = record.provenance["config"]
    name = " ".join([record.task, *(Path(path).name for path in config["inputs"][:3])])
    entry = _Entry(record.provenance["id"], name, record, tags=tags, files=files)
    known = _runs(store, _ID, entry.id)
    _log(store, entry, known)
    return int(not known)


def _mirror_sweep(
    store: Store, folder: Path, sweep: Record, tags: dict[str, str], files: tuple[Path, ...]
) -> int:
    series, jobs = sweep.provenance["series"], sweep.figures["jobs"]
    config = sweep.provenance["config"]
    known = _runs(store, _SERIES, series)
    name = f"{config['task']} over {', '.join(sweep.figures['swept']) or 'one job'}"
    parent = _Entry(
        digest([series, config]),
        name,
        sweep,
        "done" if sweep.figures["complete"] else "failed",
        tags | {_SERIES: series},
        files,
    )
    parent_run = _log(store, parent, known)
    current = {}
    for job in progress(jobs, "Tracking"):
        links = {_SERIES: series, _SLOT: job["slot"], _PARENT: parent_run}
        child = _child(folder, sweep, job, links)
        _log(store, child, known)
        current[job["slot"]] = child.id
    for identity, run in known.items():
        redone = current.get(run.data.tags.get(_SLOT), identity) != identity
        if redone and run.info.lifecycle_stage == "active":
            store.client.delete_run(run.info.run_id)  # to MLflow's bin; its files stay on disk
    return len({parent.id, *current.values()} - known.keys())


def _child(folder: Path, sweep: Record, job: dict[str, Any], links: dict[str, str]) -> _Entry:
    name = job["name"] or sweep.provenance["config"]["task"]
    if job["status"] == "done":
        place = folder / job["folder"]
        tags = links | {"retest.folder": str(place.absolute())}
        record = read_record(place, tables=False)
        return _Entry(job["id"], name, record, "done", tags, (place / RESULT,))
    identity = digest([links[_SERIES], job["slot"], job["status"], job["reason"]])
    provenance = {**sweep.provenance, "id": identity, "config": job["config"], "inputs": {}}
    record = Record(sweep.provenance["config"]["task"], job["reason"], {}, provenance=provenance)
    return _Entry(identity, name, record, job["status"], links)


def _runs(store: Store, tag: str, value: str) -> "dict[str, Run]":
    """The runs with a tag, deleted ones too, by our ID."""
    from mlflow.entities import ViewType

    if not value.isalnum():
        raise ValueError(f"{value!r} is not an ID that retest wrote.")
    runs: dict[str, Run] = {}
    token = None
    while True:
        page = store.client.search_runs(
            [store.experiment], f"tags.`{tag}` = '{value}'", ViewType.ALL, page_token=token
        )
        runs |= {run.data.tags[_ID]: run for run in page}
        if not (token := page.token):
            return runs


def _log(store: Store, entry: _Entry, known: "dict[str, Run]") -> str:
    """Create the run or finish it. The revision tag is written last, as the mark of a whole run."""
    from mlflow.entities import Metric, Param, RunTag

    client, record = store.client, entry.record
    ended = int(datetime.fromisoformat(record.provenance["created"]).timestamp() * 1000)
    started = ended - int(record.provenance["seconds"] * 1000)
    tags = _clean(_tags(entry))
    run = known.get(entry.id) or client.create_run(
        store.experiment, started, tags, entry.name[:250]
    )
    run_id = run.info.run_id
    if run.info.lifecycle_stage != "active":
        client.restore_run(run_id)
    if run.data.tags.get(_REVISION) == entry.revision:
        return run_id
    points = [(k, 0, v) for k, v in scalar_figures(record.figures).items() if is_number(v)]
    points += [(k, step, v) for k, curve in record.curves.items() for step, v in curve]
    client.log_batch(
        run_id,
        metrics=[
            Metric(_key(k), float(v), ended, int(step)) for k, step, v in points if v is not None
        ],
        params=[Param(*pair) for pair in _clean(flatten(record.provenance["config"])).items()],
        tags=[RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v],
    )
    for file in entry.files:
        client.log_artifact(run_id, str(file))
    client.set_terminated(run_id, _STATUSES[entry.status], ended)
    client.set_tag(run_id, _REVISION, entry.revision)
    return run_id


def _tags(entry: _Entry) -> dict[str, Any]:
    provenance = entry.record.provenance
    hashes = provenance["inputs"]
    return {
        **provenance["tags"],
        **{f"version.{name}": version for name, version in provenance["versions"].items()},
        "input.sha256": ",".join(hashes.values()),
        "retest.task": entry.record.task,
        "retest.status": entry.status,
        "retest.summary": entry.record.summary,
        "retest.seed": provenance["seed"],
        _ID: entry.id,
        **entry.tags,
    }


def _clean(values: dict[str, Any]) -> dict[str, str]:
    """Keys and values as MLflow accepts them."""

    def text(value: Any) -> str:
        if isinstance(value, list):
            return text(value[0]) if len(value) == 1 else cell_text(value)
        return str(value).encode(errors="backslashreplace").decode()

    given = {key: value for key, value in values.items() if value not in (None, [])}
    return {_key(key): text(value)[:_LONGEST_VALUE] for key, value in given.items()}


def _key(name: str) -> str:
    return re.sub(r"[^\w.\- ]|^\.", "_", name)[:_LONGEST_KEY]
