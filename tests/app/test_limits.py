"""Settings that would take for ever, or all the memory, are refused before they are expanded."""

import json
import subprocess
import sys

import pytest

from retest.app.cli import main

# Each case runs under these limits, so that one which is not refused cannot take the machine.
BOUNDED = """
import io, json, resource, signal, sys
from contextlib import redirect_stderr
from retest.app.cli import main

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
signal.signal(signal.SIGALRM, signal.default_int_handler)
for command in json.load(sys.stdin):
    signal.alarm(30)
    with redirect_stderr(io.StringIO()) as said:
        status = main([*command, "tracking=off", "report=false"])
    print("outcome", json.dumps([status, said.getvalue()[:2000]]))
"""


def stacked(line, levels=12):
    """A line of YAML for each level, which refers to the level before."""
    return "".join(line.format(new=f"v{n + 1}", old=f"v{n}") for n in range(levels))


def nine(text, joint=""):
    return joint.join([text] * 9)


TASK = "task: demo\n"
TAGS = TASK + "tags:\n  v0: x\n  which: v\n"
SCORE = ["score", "study.csv"]
HYDRA = [f"+hydra.job.env_set.v{n + 1}={nine(f'${{.v{n}}}')}" for n in range(12)]
COMMANDS = {
    "range": (["-m", "seed=range(1000000000)"], "limit is 100,000"),
    "range without -m": (["seed=range(1000000000)"], "limit is 100,000"),
    "shuffled": (["-m", "seed=shuffle(range(1000000000))"], "limit is 100,000"),
    "sorted and cast": (["-m", "seed=sort(int(range(1e12,0,-1)))"], "limit is 100,000"),
    "tiny step": (["-m", "confidence_level=range(0,1,1e-300)"], "limit is 100,000"),
    "endless": (["-m", "seed=range(0,inf)"], "finite"),
    "no step": (["-m", "seed=range(0,5,0)"], "step"),
    "list option": (["exclude=range(1000000000)"], "limit is 100,000"),
    "product": (["-m", "seed=range(99999)", "n_resamples=range(99999)"], "limit is 100,000"),
    "digits": (["seed=" + "9" * 5000], "too long"),
    "brackets": (["exclude=" + "[" * 5000 + "]" * 5000], "deep"),
    "functions": (["-m", "seed=" + "int(" * 5000 + "1" + ")" * 5000], "deep"),
    "nested interpolation": (["seed=" + "${" * 5000 + "a" + "}" * 5000], "deep"),
    "hydra brackets": (["+hydra.job.env_set.a=" + "[" * 5000 + "]" * 5000], "deep"),
    "hydra interpolation": (
        ["+hydra.job.env_set.v0=x", *HYDRA, "hydra.job.name=${hydra.job.env_set.v12}"],
        "expand to more",
    ),
}
FILES = {
    "sweep": (TASK + "sweep: {seed: 'range(1000000000)'}", "limit is 100,000"),
    "sweeper": (TASK + "hydra: {sweeper: {params: {seed: 'range(1e9)'}}}", "limit is 100,000"),
    "lists": (TASK + "seed: " + "[" * 100_000 + "]" * 100_000, "levels deep"),
    "mappings": (TASK + "".join(f"{' ' * n}a:\n" for n in range(2000)), "levels deep"),
    "aliases": (
        TASK + "v0: &v0 [x]\n" + stacked("{new}: &{new} [" + nine("*{old}", ",") + "]\n"),
        "expand to more",
    ),
    "aliases in a chain": (
        TASK + "v0: &v0 [x]\n" + stacked("{new}: &{new} [*{old}]\n", 2000),
        "levels deep",
    ),
    "long text": (
        TASK + f"a: &a {'x' * 10**6}\nb: [{','.join(['*a'] * 5000)}]",
        "expand to more",
    ),
    "interpolations": (TAGS + stacked("  {new}: " + nine("${{tags.{old}}}") + "\n"), "expand to"),
    "relative": (TAGS + stacked("  {new}: " + nine("${{.{old}}}") + "\n"), "expand to"),
    "selected": (
        TAGS + stacked("  {new}: " + nine("${{oc.select:tags[{old}]}}") + "\n"),
        "expand to",
    ),
    "computed": (
        TAGS + stacked("  {new}: " + nine("${{tags.${{oc.decode:{old}}}}}") + "\n"),
        "refers to itself",
    ),
    "size": (TASK + "# " + "x" * 5 * 2**20, "limit for an experiment file"),
    "repeated key": (TASK + "seed: 1\nseed: 2\n", "'seed' is on line 2 and again on line 3"),
    "repeated inner key": (TASK + "sweep:\n  seed: [1]\n  seed: [2]\n", "line 3 and again"),
    "repeated with dots": (TASK + "tags: {a: x}\ntags.a: y\n", "'tags.a' is given twice"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "study.csv").write_text("id,x\na,1\na,2\nb,4\nb,6\n")
    commands = {name: [*SCORE, *arguments] for name, (arguments, _) in COMMANDS.items()}
    for name, (text, _) in FILES.items():
        (folder / f"{name}.yaml").write_text(text)
        commands[name] = ["experiment", f"{name}.yaml"]
    shown = subprocess.run(
        [sys.executable, "-c", BOUNDED],
        input=json.dumps(list(commands.values())),
        cwd=folder,
        capture_output=True,
        text=True,
    ).stdout
    lines = [line for line in shown.splitlines() if line.startswith("outcome ")]
    found = [json.loads(line.removeprefix("outcome ")) for line in lines]
    return dict(zip(commands, found, strict=True))


@pytest.mark.parametrize("name", [*COMMANDS, *FILES])
def test_it_is_refused_in_one_line(outcomes, name):
    status, said = outcomes[name]
    assert (status, len(said.splitlines())) == (2, 1), said
    assert (COMMANDS | FILES)[name][1] in said
    assert name in COMMANDS or f"{name}.yaml" in said


def test_ordinary_aliases_and_interpolations_work(cli, study, tmp_path, monkeypatch):
    monkeypatch.setenv("STEM", "study")
    (tmp_path / "mine.yaml").write_text(
        "task: score\nitem: &column id\nseed: 3\nn_resamples: ${seed}9\n"
        "inputs: ['${oc.env:STEM}.csv']\ntags:\n  seed: ${seed}\n  again: ${.seed}\n"
        "  by: *column\n  first: ${inputs[0]}\n  other: ${oc.select:absent,none}\n"
        "  literal: \\${HOME}\n"
    )
    study()
    assert main(["experiment", "mine.yaml", "tracking=off", "report=false", "out=e"]) == 0
    saved = json.loads((tmp_path / "e/result.json").read_text())
    assert saved["config"]["n_resamples"] == 39
    assert list(saved["tags"].values()) == ["3", "3", "id", "study.csv", "none", "${HOME}"]
