import os
import socket
import subprocess
import sys
import textwrap
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from retest.app.runner import launch, sources, versions
from retest.app.runner.worker import Worker
from retest.registry import registry

RETEST = [sys.executable, "-m", "retest"]

FRAGILE = '''
import os, signal
from dataclasses import dataclass
from pathlib import Path
from retest.interfaces import Transform, hookimpl

@dataclass(frozen=True)
class Fragile(Transform):
    """Fails on data with as many features as a flag file says."""
    name = "fragile"
    def __call__(self, X, *_):
        with open("calls.log", "a") as log:
            print(X.shape[1], os.environ.get("OPENBLAS_NUM_THREADS"), file=log)
        if Path(f"raise-{X.shape[1]}").exists():
            raise RuntimeError("the plugin broke")
        if Path(f"crash-{X.shape[1]}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return X

@hookimpl
def retest_components():
    return [Fragile]
'''


@pytest.fixture(scope="module")
def kept_worker():
    with closing(Worker(Path())) as worker:
        yield worker


@pytest.fixture(autouse=True)
def _one_child_for_plain_sweeps(request, monkeypatch):
    """A child takes a second to start. Tests that change what it loads get their own."""
    if {"install", "own_child"} & set(request.fixturenames):
        return
    worker = request.getfixturevalue("kept_worker")

    def lend(directory):
        worker._directory = directory
        return SimpleNamespace(work=worker.work, close=lambda: None)

    monkeypatch.setattr(launch, "Worker", lend)


@pytest.fixture
def own_child():
    """Keeps a test from sharing the process in which jobs run."""


@pytest.fixture
def study(tmp_path):
    """Writes a table of 12 people measured twice."""

    def write(name="study.csv", features=4, noise=0.8, seed=0, item="id"):
        rng = np.random.default_rng(seed)
        values = np.repeat(rng.normal(size=(12, features)), 2, axis=0)
        table = pd.DataFrame(values + noise * rng.normal(size=values.shape)).add_prefix("f")
        table.insert(0, item, [f"s{row // 2}" for row in range(24)])
        table.to_csv(tmp_path / name, index=False)
        return name

    return write


@pytest.fixture
def start(tmp_path):
    """Starts `retest` as a process of its own, in `tmp_path`."""
    started = []

    def begin(*arguments, **environment):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*RETEST, *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, text=True, **pipes))
        return started[-1]

    yield begin
    for process in started:
        end(process)


@pytest.fixture
def shell(start):
    """Runs `retest` as a process of its own, to its end."""

    def run(*arguments, **environment):
        process = start(*arguments, **environment)
        stdout, stderr = process.communicate(timeout=600)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    return run


@pytest.fixture
def install(tmp_path):
    """Lays out a plugin package as pip would, where `shell` finds it."""

    def lay_out(package, source, version="1.0"):
        module = package.replace("-", "_")
        info = tmp_path / "site" / f"{module}-0.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(f"[retest]\n{module} = {module}\n")
        (info.parent / f"{module}.py").write_text(textwrap.dedent(source))

    return lay_out


@pytest.fixture
def plugin(install, tmp_path, monkeypatch):
    """Installs a plugin for this process too, and for the jobs that it starts."""
    site = tmp_path / "site"

    def forget():
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(site)):
                del sys.modules[name]
        for cached in (registry, sources.reach, sources._distributions, versions._version):
            cached.cache_clear()

    def add(*arguments, **options):
        install(*arguments, **options)
        monkeypatch.syspath_prepend(site)
        forget()

    # A module edited within a second, to the same length, would run as its old bytecode.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield add
    forget()


@pytest.fixture
def fragile(plugin):
    plugin("fragile-plugin", FRAGILE)
    return partial(plugin, "fragile-plugin", FRAGILE)


@pytest.fixture
def runs(tmp_path):
    """The active runs of a store, by default the one that `retest` makes."""

    def search(uri=None):
        from mlflow import MlflowClient

        client = MlflowClient(uri or f"sqlite:///{tmp_path}/retest-runs/mlflow.db")
        return client.search_runs([client.get_experiment_by_name("retest").experiment_id])

    return search


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def serving():
    """Waits until a process answers on a port of loopback, and ends it afterwards."""

    @contextmanager
    def wait(process, port):
        try:
            for _ in range(600):
                assert process.poll() is None, "the server ended"
                with suppress(OSError):
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            end(process)

    return wait


def end(process):
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
