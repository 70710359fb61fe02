import json
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retest.app import commands
from retest.app.cli import main
from retest.app.config import grammar
from retest.app.usage import BUILT_IN
from retest.utils.text import list_argument

AWKWARD = ["a=b", "größe (cm)", "${oc.env:HOME}", "~x", "[1,2]", "it's", "1.50", "a#b?c"]


@pytest.mark.parametrize("text", AWKWARD)
def test_paths_and_column_names_arrive_unchanged(cli, study, text):
    run = cli("score", study(f"{text}.csv", item=text), f"item={text}", f"out=./{text}")
    assert run.result["config"]["inputs"] == [f"{text}.csv"]
    assert run.result["config"]["item"] == text
    assert run.result["n_items"] == 12


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_a_suggested_list_can_be_pasted_into_a_shell(names):
    [word] = shlex.split(list_argument("exclude", names))
    assert grammar.element(word.removeprefix("exclude=")) == names


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a,b", ["a", "b"]),
        ("'a,b',c", ["a,b", "c"]),
        ("raw,[cpm,log]", ["raw", ["cpm", "log"]]),
        ("range(0.1,0.35,0.1)", [0.1, 0.2, 0.3]),
        ("choice(1,2)", ["1", "2"]),
        ("glob(rf*)", ["rfnt_l", "rfnu"]),
    ],
)
def test_sweep_grammar(text, values):
    assert grammar.alternatives(text, ["rfnu", "adaptive", "rfnt_l"]) == values


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.csv"], "absent.csv: no such file"),
        (["study.csv", "itme=id"], "Did you mean 'item'?"),
        (["study.csv", "statistic=discrim"], "Choose from:"),
        (["study.csv", "statistic.nothing=1"], "no parameter 'nothing'"),
        (["study.csv", "n_resamples=many"], "n_resamples=many"),
        (["study.csv", "statistic=i2c2,disco"], "Add -m"),
        (["study.csv", "--item", "id"], "key=value"),
        (["study.csv", "seed=-1"], "seed=-1"),
        (["study.csv", "hydra/launcher=nowhere"], "nowhere"),
        (["study.csv", "out=study.csv"], "is a file"),
        (["study.csv", "-m", "seed=range(10000)", "n_resamples=range(100)"], "limit is"),
        ([], "input"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, study, tmp_path, arguments, said):
    study()
    run = cli("score", *arguments)
    assert run.status == 2
    assert said in run.stderr
    assert run.stderr.count("Error:") == 1
    assert "Traceback" not in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["study.csv"]


def test_the_result_file_is_strict_json_with_its_provenance(cli, study):
    run = cli("score", study(), "item=id", "transform=[minmax,log]", "transform.offset=1")
    result = json.loads((run.folder / "result.json").read_text(), parse_constant=pytest.fail)
    assert {"value", "interval", "pvalue", "n_items", "n_measurements"} <= result.keys()
    assert (result["format"], result["seed"]) == (1, 0)
    assert result["config"]["transform"]["log"]["offset"] == 1
    assert len(result["inputs"]["study.csv"]) == 64
    assert {"retest", "numpy", "transform:log"} <= result["versions"].keys()


def test_an_unseeded_run_records_the_seed_that_repeats_it(cli, study):
    study(noise=5)
    first = cli("score", "study.csv", "item=id", "seed=null").result
    again = cli("score", "study.csv", "item=id", f"seed={first['seed']}").result
    assert first["seed"] != 0
    assert again["pvalue"] == first["pvalue"]


def test_a_result_is_never_overwritten(cli, study):
    first = cli("score", study(), "item=id", "out=kept").result
    for more in (["transform=zscore"], ["-m", "transform=raw,zscore"]):
        second = cli("score", "study.csv", "item=id", "out=kept", *more)
        assert (second.status, second.result) == (2, first)


def test_each_run_gets_a_new_folder(cli, study, tmp_path):
    for _ in range(3):
        cli("score", study(), "item=id", "out=null")
    assert len(list(tmp_path.glob("retest-runs/*/result.json"))) == 3


def test_a_reader_that_leaves_early_costs_no_report(start, study, tmp_path):
    process = start("score", study(), "item=id", "tracking=off", "out=cut")
    process.stdout.close()
    assert process.wait() == 0
    assert (tmp_path / "cut/report.html").exists()


def test_an_interrupted_save_leaves_no_file(cli, study, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("retest.io.records.write_json", interrupt)
    run = cli("score", study(), "item=id")
    assert run.status == 130
    assert not run.folder.exists()


@pytest.mark.parametrize("name", [*BUILT_IN, *commands.COMMANDS])
def test_help_opens_with_the_usage(name, capsys):
    assert main([name, "--help"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith(f"Usage: retest {name}")
    assert name not in BUILT_IN or f"Examples:\n  retest {name}" in shown


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import retest; retest.score; retest.evaluate", "hydra mlflow matplotlib"),
        ("from retest.app.cli import main; main(['--help'])", "hydra mlflow numpy"),
        ("import retest.registry as r; r.registry()", "hydra mlflow sklearn implicit nibabel"),
    ],
)
def test_heavy_libraries_are_not_loaded(code, heavy):
    check = f"{code}; import sys; sys.exit(sorted(set({heavy.split()}) & set(sys.modules)) or 0)"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True).stderr == b""
