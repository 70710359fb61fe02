import json

import pandas as pd
import pytest

from retest.app.cli import main

HYDRA_STYLE = """\
# @package _global_
defaults:
  - override /statistic: hsic
task: score
inputs: [study.csv]
item: 007
statistic:
  bandwidth: 0.5
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      transform: raw,zscore
"""
PLAIN = """\
task: score
inputs: study.csv
item: "007"
statistic: {name: hsic, bandwidth: 0.5}
tracking: off
sweep:
  transform: [raw, zscore]
"""


@pytest.fixture
def experiment(cli, capsys):
    def run(name, *arguments):
        status = main(["experiment", str(name), "tracking=off", "report=false", *arguments])
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("text", [HYDRA_STYLE, PLAIN], ids=["hydra", "plain"])
def test_a_users_yaml_runs_from_another_folder(cli, experiment, study, tmp_path, text):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/mine.yaml").write_text(text)
    path = study("lab/study.csv", item="007")
    assert experiment("lab/mine.yaml", "out=e", "n_resamples=19") == (0, "")
    choices = ["statistic=hsic", "statistic.bandwidth=0.5", "transform=zscore"]
    alone = cli("score", path, "item=007", *choices, "n_resamples=19").result
    last = pd.read_csv(tmp_path / "e/results.csv", float_precision="round_trip").iloc[-1]
    assert (last["transform"], last.value, last.pvalue) == (
        "zscore",
        alone["value"],
        alone["pvalue"],
    )


@pytest.mark.parametrize("swept", [[], ["-m", "distance=euclidean,manhattan"]])
def test_a_saved_result_runs_again_from_anywhere(
    cli, experiment, study, tmp_path, monkeypatch, swept
):
    options = ["item=id", "transform=[minmax,log]", "transform.offset=2", "seed=4", *swept]
    first = cli("score", study(noise=4), *options)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert experiment(first.folder, "out=again") == (0, "")
    again = json.loads((tmp_path / "elsewhere/again/result.json").read_text())
    assert again["summary"] == first.result["summary"]

    study(seed=1)
    assert "inputs are not those" in experiment(first.folder / "result.json")[1]


def test_the_command_line_can_replace_a_component_that_a_result_chose(cli, experiment, study):
    first = cli("score", study(), "item=id", "statistic=hsic")
    assert experiment(first.folder, "statistic=i2c2") == (0, "")


def test_a_result_with_an_option_that_has_gone_runs_again_with_a_warning(cli, experiment):
    first = cli("experiment", "theory", "repetitions=10")
    assert first.result["config"]["task"] == "study.theory"  # as the first release saved it
    saved = first.result | {"config": first.result["config"] | {"covariance": "hc3"}}
    (first.folder / "result.json").write_text(json.dumps(saved))
    status, said = experiment(first.folder)
    assert (status, "no longer has covariance=" in said) == (0, True)


def test_a_variable_that_a_yaml_reads_is_not_saved(experiment, study, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_PIN", "s3cr3t-value")
    text = f"task: score\ninputs: [{study()}]\nitem: id\ntags:\n  pin: ${{oc.env:LAB_PIN}}\n"
    (tmp_path / "mine.yaml").write_text(text)
    assert experiment("mine.yaml", "out=e") == (0, "")
    saved = json.loads((tmp_path / "e/result.json").read_text())
    assert saved["tags"] == {"pin": "${oc.env:LAB_PIN}"}


@pytest.mark.parametrize(
    ("text", "said"),
    [("item: id", "names no task"), ("task: [", "line 1"), ("task: score\nitme: x", "'item'?")],
)
def test_a_faulty_yaml_is_named(experiment, tmp_path, text, said):
    (tmp_path / "mine.yaml").write_text(text)
    status, stderr = experiment("mine.yaml")
    assert (status, "mine.yaml" in stderr, said in stderr) == (2, True, True)
