"""Usage: retest ui [port=5000] [tracking.uri=URI] [tracking.experiment=NAME]

Serve MLflow's page for the tracked runs, to this machine only. Ctrl-C stops it.
"""

import os
import socket
import subprocess
import sys

from retest.app import console
from retest.app.tracking.database import ARTIFACTS, database_of, sqlite_uri
from retest.app.tracking.settings import Tracking
from retest.app.tracking.store import ENVIRONMENT, opened
from retest.errors import InputError

_HOST = "127.0.0.1"


def main(arguments: list[str]) -> int:
    settings = dict(word.partition("=")[::2] for word in arguments)
    port = settings.pop("port", "5000")
    unknown = settings.keys() - {"tracking.uri", "tracking.experiment"}
    if unknown or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(
            "`retest ui` takes only port=NUMBER, tracking.uri=URI and tracking.experiment=NAME."
        )
    tracking = Tracking.typed(settings)
    uri = tracking.uri or ""
    if uri.startswith("http"):
        console.say(f"Runs are tracked on a server, which has its own page: {uri}")
        return 0
    environment = ENVIRONMENT | os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    if database := database_of(uri):
        if not database.exists():
            demo = tracking.command("demo")
            raise InputError(f"{database} does not exist yet. Run a task first, as `{demo}`.")
        uri = sqlite_uri(database)
        environment["MLFLOW_ARTIFACTS_DESTINATION"] = str(database.parent / ARTIFACTS)
    environment["MLFLOW_BACKEND_STORE_URI"] = uri  # a password must not show in `ps`
    _check_free(int(port), tracking)
    page = _first_page(tracking)
    console.say(f"Open http://{_HOST}:{port}/{page} in a few seconds. Ctrl-C stops it.")
    server = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", port]
    server += ["--workers", "1"]
    if os.name == "nt":  # there, exec leaves the server running behind the prompt
        return subprocess.call(server, env=environment)
    return os.execve(sys.executable, server, environment)


def _first_page(tracking: Tracking) -> str:
    """The runs, if their experiment exists. MLflow's front page is about language models."""
    with opened(tracking) as store:
        experiment = store.client.get_experiment_by_name(tracking.experiment)
    page = "#/experiments"
    if experiment and experiment.lifecycle_stage == "active":
        page += f"/{experiment.experiment_id}/runs"
    return f"{page}?workflowType=machine_learning"


def _check_free(port: int, tracking: Tracking) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        with socket.create_server((_HOST, 0)) as listener:
            other = tracking.command("ui", f"port={listener.getsockname()[1]}")
        raise InputError(f"Port {port} is in use. Try `{other}`.") from None
