"""Hydra as its users know it: flags, defaults lists, groups, callbacks and Optuna."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from retest.app.cli import main
from retest.app.config.nesting import escaped

GLOBAL = "# @package _global_\n"
FILES = {
    "base": "task: score\ninputs: [study.csv]\nitem: 007\nstatistic: hsic\nseed: 1\n",
    "swept": "defaults: [base]\nstatistic: {name: hsic, bandwidth: 2}\nsweep.transform: [log,unit]",
    "site/oslo": GLOBAL + "seed: 5\ntags: {site: größe}",
    "site/rome": GLOBAL + "seed: 6\nexclude: [1.50, no]",
    "statistic/narrow": "defaults: [hsic]\nbandwidth: 0.5",
    "statistic/wide": "name: hsic\nbandwidth: 5",
    "chooses": "defaults: [{statistic: narrow}]\ntask: score",
    "tracking/lab": "uri: sqlite:///lab.db",
    "hydra/launcher/pair": "defaults: [joblib]\nn_jobs: 2",
    "experiment/full": GLOBAL + "defaults: [/base, {override /distance: cosine}]",
}


@pytest.fixture
def conf(cli, study):
    """A folder of configs, and a way to add `mine.yaml` to it."""
    for name, text in FILES.items():
        Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
        Path("conf", f"{name}.yaml").write_text(text, "utf-8")
    study("conf/study.csv", item="007")

    def write(text):
        Path("conf/mine.yaml").write_text(text, "utf-8")
        return "conf/mine.yaml"

    return write


@pytest.fixture
def shown(capsys):
    """What `--cfg` shows, resolved."""

    def show(*words, resolve=True):
        status = main(
            [*words, *([] if "--cfg" in words else ["--cfg", "job"]), *["--resolve"] * resolve]
        )
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return yaml.safe_load(printed.out)

    return show


def table(run):
    return pd.read_csv(run.folder / "results.csv", float_precision="round_trip")


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("defaults: [base]", [], {"item": "007", "seed": 1, "inputs": ["conf/study.csv"]}),
        ("defaults: [base]\nseed: 2", [], {"seed": 2}),
        ("defaults: [base, _self_]\nseed: 2", ["seed=3"], {"seed": 3}),
        ("defaults: [_self_, base]\nseed: 2\nn_resamples: 9", [], {"seed": 1, "n_resamples": 9}),
        ("defaults: [swept, _self_]\ntransform: rank", [], {"transform.name": "rank"}),
        ("defaults: [_self_, swept]\ntransform: rank", [], {"sweep.transform": ["log", "unit"]}),
        ("defaults: [swept, _self_]\nstatistic: icc", [], {"statistic.name": "icc"}),
        ("defaults: [swept, _self_]\nstatistic: hsic", [], {"statistic.bandwidth": 2}),
        ("defaults: [base]", ["~seed"], {"seed": 0}),
        ("defaults: [base, {site: oslo}]", [], {"seed": 5, "tags.site": "größe"}),
        ("defaults: [base, {site: oslo}]", ["site=rome"], {"seed": 6, "exclude": ["1.50", "no"]}),
        ("defaults: [base, {site: oslo}]", ["~site"], {"seed": 1}),
        ("defaults: [base, {optional site: absent}]", [], {"seed": 1}),
        ("defaults: [base]", ["+site=rome"], {"seed": 6}),
        ("defaults: [base]\nn_resamples: ${seed}9", ["seed=4"], {"n_resamples": 49}),
        ("defaults: [base]\nout: at/${statistic}", [], {"out": "at/hsic"}),
        (
            "defaults: [base]\nstatistic: {bandwidth: 2}",
            [],
            {"statistic.name": "hsic", "statistic.bandwidth": 2},
        ),
        ("defaults: [chooses]", [], {"statistic.name": "hsic", "statistic.bandwidth": 0.5}),
        ("defaults: [chooses]\nstatistic.bandwidth: 3", [], {"statistic.bandwidth": 3}),
        ("defaults: [chooses]", ["statistic=wide"], {"statistic.bandwidth": 5}),
        ("defaults: [chooses]", ["statistic=mmd"], {"statistic.bandwidth": None}),
        (
            "defaults: [chooses, {override /statistic: mmd}]",
            [],
            {"statistic.name": "mmd", "statistic.bandwidth": None},
        ),
        ("defaults: [base, {tracking: 'off'}]", [], {"tracking.enabled": False}),
        ("defaults: [base]\ntracking: off", ["tracking=mlflow"], {"tracking.enabled": True}),
        ("defaults: [base]", ["tracking=lab"], {"tracking.uri": "sqlite:///lab.db"}),
        ("defaults: [{experiment: theory}]\nseed: 2", [], {"task": "study.theory", "seed": 2}),
        ("defaults: [base]\nsession: ???", ["session=???"], {"session": "???"}),
    ],
)
def test_a_defaults_list_is_composed(conf, shown, text, words, expected):
    config = OmegaConf.create(shown("experiment", conf(text), *words))
    plain = OmegaConf.to_container(config)
    for key, value in expected.items():
        head, _, inner = key.partition(".")
        assert (plain[head][inner] if inner else plain[head]) == value


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_an_experiment_is_read_as_windows_saves_it(conf, shown, encoding):
    Path(path := conf("")).write_text("defaults: [base]\r\nitem: größe\r\n", encoding)
    assert shown("experiment", path)["item"] == "größe"


def test_config_dir_adds_experiments_and_groups_to_any_command(conf, shown):
    named = shown("experiment", "full", "--config-dir", "conf")
    added = shown("score", "+experiment=full", "-cd", "conf")
    assert named == added
    assert (named["item"], named["distance"]["name"]) == ("007", "cosine")
    launcher = ["score", "-cd", "conf", "hydra/launcher=pair", "--cfg", "hydra", "-p"]
    assert shown(*launcher, "hydra.launcher")["n_jobs"] == 2


def test_cfg_shows_what_runs_and_is_itself_an_experiment(cli, study, shown, monkeypatch):
    monkeypatch.setenv("DRAWS", "19")
    words = [
        study("${x}.csv", item="007"),
        "item=007",
        "transform=[minmax,log]",
        "transform.offset=2",
    ]
    words.append("n_resamples=${oc.env:DRAWS}")
    as_given = shown("score", *words, resolve=False)
    assert as_given["n_resamples"] == "${oc.env:DRAWS}"
    assert shown("score", *words, "--cfg", "all").keys() == {*as_given, "hydra"}
    assert not Path("retest-runs").exists()
    Path("again.yaml").write_text(yaml.safe_dump(as_given))
    ran, again = cli("score", *words).result, cli("experiment", "again.yaml").result
    assert again["config"] == ran["config"]
    assert (ran["config"]["inputs"], ran["config"]["n_resamples"]) == (["${x}.csv"], 19)
    assert shown("score", *words, "-m", "seed=1,2")["sweep"] == {"seed": ["1", "2"]}


def test_cfg_and_info_show_no_secret(cli, capsys):
    words = ["execute", "plan.csv", "tracking.uri=http://ada:hunter22@127.0.0.1"]
    for flags in (["--cfg", "all"], ["--cfg", "job", "--resolve"], ["--info"]):
        assert main([*words, *flags, "--", "run", "-u", "ada:hunter22", "${x}", "{out}"]) == 0
        printed = capsys.readouterr().out
        assert ("{out}" in printed, "hunter22" in printed) == (True, False)


@pytest.mark.parametrize(
    ("part", "said"),
    [("defaults", "site/oslo"), ("defaults-tree", "site: oslo"), ("searchpath", "/conf")],
)
def test_info_shows_where_the_config_comes_from(conf, cli, part, said):
    run = cli("experiment", conf("defaults: [base, {site: oslo}]"), "--info", part)
    assert (run.status, run.stdout.count(said), run.folder.exists()) == (0, 1, False)


@given(st.lists(st.sampled_from(["${", "}", "\\", "$", "x", "'", "ö", " ", "?"])).map("".join))
def test_any_text_survives_omegaconf(text):
    assert OmegaConf.to_container(OmegaConf.create([escaped(text)]), resolve=True) == [text]


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        ("defaults: [absent]", [], "absent"),
        ("defaults: [mine]", [], "leads back to itself"),
        ("defaults: base", [], "must be a list"),
        ("defaults: [base, {override /statistic: mmd}]", [], "Keep one"),
        ("defaults: [base, {transform: [log, zscore]}]", [], "outside defaults"),
        ("defaults: [base]\nsession: ???", [], "add session="),
        ("defaults: [base]\nhydra: {run: {dir: here}}", [], "hydra.run.dir. Use out="),
        ("defaults: [base]\nhydra: {launcher: {partition: a}}", [], "partition"),
        ("defaults: [base]", ["hydra.sweep.dir=here"], "hydra.sweep.dir"),
        ("defaults: [base]", ["hydra.job.chdir=true"], "hydra.job.chdir"),
        ("defaults: [base]", ["hydra.verbose=true"], "hydra.verbose"),
        ("defaults: [base]", ["hydra/job_logging=default"], "hydra.job_logging"),
        ("defaults: [base]", ["hydra.searchpath=[pkg://hydra]"], "--config-dir"),
        ("defaults: [base]", ["--config-name", "x"], "Of Hydra's flags"),
        ("defaults: [base]", ["--resolve"], "need --cfg"),
        ("defaults: [base]", ["--cfg", "job", "-p", "nothing"], "no package"),
        ("defaults: [base]", ["--config-dir", "absent"], "not a folder"),
        ("defaults: [base]", ["-m", "+site=oslo,rome"], "cannot sweep over the group"),
        ("defaults: [base]", ["-m", "seed=interval(0,9)"], "needs hydra/sweeper=optuna"),
        ("defaults: [base]", ["optimize=value"], "needs hydra/sweeper=optuna"),
        ("defaults: [base]\ntags: {s: '${seed}'}", ["-m", "seed=1,2"], "refer to a swept"),
        ("defaults: [base]", ["hydra/sweeper=optuna"], "nothing to vary"),
        ("defaults: [base]", ["hydra/sweeper=optuna", "seed=1,2", "statistic.no=1"], "parameter"),
        (
            "defaults: [base, {hydra/sweeper: optuna}]\nhydra: {sweeper: {max_failure_rate: 0}}",
            ["seed=1,2"],
            "max_failure_rate",
        ),
        ("task: simulate", ["hydra/sweeper=optuna", "alpha=0.1,0.2"], "direction=maximize"),
    ],
)
def test_what_would_not_be_honoured_is_refused(conf, cli, text, words, said):
    run = cli("experiment", conf(text), *words)
    assert (run.status, said in run.stderr, run.folder.exists()) == (2, True, False), run.stderr


def test_a_sweep_of_the_users_own_options_runs_again_and_interpolates_for_each_job(conf, cli):
    path = conf(
        "defaults: [base]\nn_resamples: ${seed}9\nhydra: {sweeper: {params: {seed: '1,2'}}}"
    )
    first = cli("experiment", path, "statistic=narrow,wide")
    rows = table(first)
    configs = [
        json.loads((first.folder / f / "result.json").read_text())["config"] for f in rows.folder
    ]
    assert list(rows.statistic) == ["narrow", "wide"] * 2
    assert [(c["n_resamples"], c["statistic"]["bandwidth"]) for c in configs] == [
        (19, 0.5),
        (19, 5),
        (29, 0.5),
        (29, 5),
    ]
    assert "Reused 4" in cli("experiment", first.folder, f"out={first.folder}").stdout


CALLBACK = """
import json, os
from hydra.experimental.callback import Callback

class Log(Callback):
    def __init__(self, every):
        self.every = every

def note(event):
    def method(self, config, job_return=None, **_):
        ended = job_return and job_return.status.name
        seen = [event, config.item, config.get("seed"), ended, self.every, os.environ.get("LAB")]
        with open("events.log", "a") as log:
            print(json.dumps(seen), file=log)
    return method

for event in ("run", "multirun", "job"):
    for end in ("start", "end"):
        setattr(Log, f"on_{event}_{end}", note(f"{event}_{end}"))
"""
WATCHED = """
defaults: [base]
hydra:
  job: {env_set: {LAB: '${item}'}}
  callbacks:
    log: {_target_: watcher.Log, every: 5}
    pickled: {_target_: hydra.experimental.callbacks.PickleJobInfoCallback}
"""


@pytest.mark.parametrize("launcher", [None, "basic", "pair"])
def test_callbacks_get_the_real_config(
    conf, cli, own_child, tmp_path, monkeypatch, request, launcher
):
    Path("watcher.py").write_text(CALLBACK)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("watcher", None))
    swept = ["-m", "seed=3,4", "statistic=hsic,mmd", f"hydra/launcher={launcher}"]
    run = cli("experiment", conf(WATCHED), *(swept if launcher else []))
    assert run.status == 0, run.stderr
    events = [json.loads(line) for line in Path("events.log").read_text().splitlines()]
    assert {(item, every, lab) for _, item, _, _, every, lab in events} == {("007", 5, "007")}
    whole, seeds = ("multirun", (3, 4)) if launcher else ("run", (1,))
    assert (events[0][0], events[-1][0]) == (f"{whole}_start", f"{whole}_end")
    endings = ("COMPLETED", "FAILED") if launcher else ("COMPLETED",)
    expected = [("job_end", seed, ended) for seed in seeds for ended in endings]
    expected += [("job_start", seed, None) for seed in seeds for _ in endings]
    assert sorted((event, seed, ended) for event, _, seed, ended, *_ in events[1:-1]) == expected
    assert len(list(run.folder.rglob("config.pickle"))) == len(expected) / 2
    assert len(list(run.folder.rglob("score.csv"))) == len(seeds)


def test_optuna_finds_the_best_headline_through_the_runner_and_does_not_vouch_for_it(cli, study):
    command = ["score", study(noise=2, item="größe"), "item=größe", "n_resamples=0"]
    space = ["transform=choice([minmax,log],zscore)", "transform.offset=interval(0.01,2)"]
    space += ["distance=euclidean,manhattan,edit", "hydra/sweeper=optuna"]
    run = cli(*command, *space, "hydra.sweeper.n_trials=14", "out=s", "report=true")
    rows, result = table(run), run.result
    assert (run.status, run.stderr.count("Warning")) == (2, 0), run.stderr
    assert set(rows.status) == {"done", "failed"}  # the edit distance takes text
    assert "done" in set(rows.status[(rows.status == "failed").cummax()])  # it stops no other
    assert rows["transform.offset"].dropna().between(0.01, 2).all()
    best = rows.value.idxmax()
    assert result["best"] == result["jobs"][best]["name"]
    assert result["config"]["hydra"]["sweeper"]["direction"] == "maximize"
    assert "too favourable" in result["summary"]
    assert cli("experiment", run.folder / rows.folder[best]).result["value"] == rows.value[best]
    again = cli("experiment", "s", "out=s")
    assert f"Reused {result['done']} " in again.stdout
    assert table(again).equals(rows)


def test_optuna_follows_the_figure_and_the_direction_that_it_is_given(cli, study):
    command = ["score", study(), "item=id", "n_resamples=0", "hydra/sweeper=optuna"]
    command += ["confidence_level=range(0.5,0.9,0.1)", "hydra.sweeper.n_trials=12", "out=s"]
    command += ["hydra.sweeper.direction=minimize"]
    assert "not among the figures" in cli(*command, "optimize=valeu").stderr
    run = cli(*command, "optimize=interval_low")
    assert run.result["best"] == f"confidence_level={table(run).confidence_level.max():g}"
    apart = cli(*command[:-4], "statistic=i2c2,disco").result
    assert ("best" in apart, "does not make it better" in apart["summary"]) == (False, True)


def test_a_choice_from_a_group_amends_a_saved_result(cli, conf, shown):
    assert cli("experiment", "conf/base.yaml", "n_resamples=0", "out=first").status == 0
    again = ["experiment", "first", "--config-dir", "conf"]
    config = shown(*again, "statistic=narrow", "+site=oslo")
    assert (config["statistic"]["bandwidth"], config["seed"], config["n_resamples"]) == (0.5, 5, 0)
    assert cli(*again, "-m", "statistic=hsic,narrow").result["done"] == 2


def test_the_config_that_is_shown_for_a_search_runs_that_search(cli, study, shown):
    command = ["score", study(), "item=id", "n_resamples=0", "transform=raw,unit,rank"]
    config = shown(*command, "hydra/sweeper=optuna", "hydra.sweeper.n_trials=1")
    Path("again.yaml").write_text(yaml.safe_dump(config))
    result = cli("experiment", "again.yaml").result
    assert (result["done"], result["config"]["hydra"]["sweeper"]["direction"]) == (1, "maximize")


def test_copying_a_variable_that_is_not_set_is_refused(cli, study):
    run = cli("score", study(), "item=id", "hydra.job.env_copy=[RETEST_NOT_SET]")
    assert (run.status, "RETEST_NOT_SET" in run.stderr) == (2, True)
