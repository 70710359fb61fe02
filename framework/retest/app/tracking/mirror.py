"""Makes MLflow match a result folder. Doing it again, or after a kill, adds no duplicate."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retest.app.runner.folders import FIGURES, REPORT
from retest.app.runner.job import digest
from retest.io.records import RESULT, read_record, record_files
from retest.results.cells import cell_text, flatten, is_real, scalar_figures
from retest.results.record import Record
from retest.utils.progress import progress

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_ID, _REVISION, _SERIES, _SLOT = "retest.id", "retest.revision", "retest.series", "retest.slot"
_PARENT = "mlflow.parentRunId"
_LONGEST_KEY, _LONGEST_VALUE = 250, 6000
_STATUSES = {"done": "FINISHED", "skipped": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class _Experiment:
    client: "MlflowClient"
    id: str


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


def mirror(client: "MlflowClient", experiment_id: str, folder: Path) -> int:
    """Log a result, or a sweep with a child per job. Returns the number of runs added."""
    experiment, record = _Experiment(client, experiment_id), read_record(folder, tables=False)
    drawn = [folder / REPORT, *sorted((folder / FIGURES).glob("*.png"))]
    files = (*record_files(folder), *filter(Path.exists, drawn))
    tags = {"retest.folder": str(folder.absolute())}
    if record.task == "sweep":
        return _mirror_sweep(experiment, folder, record, tags, files)
    config = record.provenance["config"]
    name = " ".join([record.task, *(Path(path).name for path in config["inputs"][:3])])
    entry = _Entry(record.provenance["id"], name, record, tags=tags, files=files)
    known = _runs(experiment, _ID, entry.id)
    _log(experiment, entry, known)
    return int(not known)


def experiment_holding(client: "MlflowClient", record: Record) -> str | None:
    """The ID of an experiment in which a result is logged already."""
    series = record.provenance.get("series")
    wanted = _has_tag(_SERIES, series) if series else _has_tag(_ID, record.provenance["id"])
    for page in _pages(partial(client.search_experiments, max_results=100)):
        ids = [experiment.experiment_id for experiment in page]
        if ids and (found := client.search_runs(ids, wanted, max_results=1)):
            return found[0].info.experiment_id
    return None


def _mirror_sweep(
    experiment: _Experiment,
    folder: Path,
    sweep: Record,
    tags: dict[str, str],
    files: tuple[Path, ...],
) -> int:
    series, jobs = sweep.provenance["series"], sweep.figures["jobs"]
    config = sweep.provenance["config"]
    known = _runs(experiment, _SERIES, series)
    name = f"{config['task']} over {', '.join(sweep.figures['swept']) or 'one job'}"
    parent = _Entry(
        digest([series, config]),
        name,
        sweep,
        "done" if sweep.figures["complete"] else "failed",
        tags | {_SERIES: series},
        files,
    )
    parent_run = _log(experiment, parent, known)
    current = {}
    for job in progress(jobs, "Tracking"):
        links = {_SERIES: series, _SLOT: job["slot"], _PARENT: parent_run}
        child = _child(folder, sweep, job, links)
        _log(experiment, child, known)
        current[job["slot"]] = child.id
    children = set(current.values())
    for identity, run in known.items():
        # A job's slot changes when a later retest has more options, but its parent does not.
        tagged = run.data.tags
        replaced = tagged.get(_SLOT) in current or tagged.get(_PARENT) == parent_run
        redone = replaced and identity not in children
        if redone and run.info.lifecycle_stage == "active":
            experiment.client.delete_run(run.info.run_id)  # to MLflow's bin; its files stay on disk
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


def _runs(experiment: _Experiment, tag: str, value: str) -> "dict[str, Run]":
    """The runs with a tag, deleted ones too, by our ID."""
    from mlflow.entities import ViewType

    search = partial(experiment.client.search_runs, [experiment.id], _has_tag(tag, value))
    pages = _pages(partial(search, ViewType.ALL))
    return {run.data.tags[_ID]: run for page in pages for run in page}


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield (page := search())
    while page.token:
        yield (page := search(page_token=page.token))


def _has_tag(tag: str, value: str) -> str:
    if not value.isalnum():
        raise ValueError(f"{value!r} is not an ID that retest wrote.")
    return f"tags.`{tag}` = '{value}'"


def _log(experiment: _Experiment, entry: _Entry, known: "dict[str, Run]") -> str:
    """Create the run or finish it. The revision tag is written last, as the mark of a whole run."""
    from mlflow.entities import Metric, Param, RunTag

    client, record = experiment.client, entry.record
    ended = int(datetime.fromisoformat(record.provenance["created"]).timestamp() * 1000)
    started = ended - int(record.provenance["seconds"] * 1000)
    tags = _clean(_tags(entry))
    run = known.get(entry.id) or client.create_run(experiment.id, started, tags, entry.name[:250])
    run_id = run.info.run_id
    if run.info.lifecycle_stage != "active":
        client.restore_run(run_id)
    if run.data.tags.get(_REVISION) == entry.revision:
        return run_id
    points = [(k, 0, v) for k, v in scalar_figures(record.figures).items() if is_real(v)]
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
    client.set_tag(run_id, _REVISION, entry.revision, synchronous=True)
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
