import re
from dataclasses import dataclass

import numpy as np
import pytest

import retest
from retest.app.cli import main
from retest.interfaces import Statistic
from retest.registry import registry

HEADER = """
from dataclasses import dataclass
from retest.interfaces import Statistic, hookimpl
"""
MINE = """
@dataclass(frozen=True)
class Mine(Statistic):
    '''The largest distance, scaled.'''
    name = "mine"
    bandwidth: float = 1.0
    def __call__(self, data, design):
        return self.bandwidth

@hookimpl
def retest_components():
    return [Mine]
"""


def test_an_installed_component_is_listed_explained_and_configurable(cli, plugin, study, capsys):
    plugin("lab-tools", HEADER + MINE)
    assert (main(["plugins"]), main(["score", "--help"])) == (0, 0)
    shown = " ".join(capsys.readouterr().out.split())
    assert ("[lab-tools 1.0]" in shown, "mine (.bandwidth)" in shown) == (True, True)
    assert (
        "2.5"
        in cli("score", study(), "item=id", "statistic=mine", "statistic.bandwidth=2.5").stdout
    )


def test_a_component_with_unusual_fields_takes_nothing_down(cli, plugin, study):
    odd = "    sizes: 'Unknown' = (np.float64(1), object())\n    def __call__"
    plugin("lab-tools", "import numpy as np" + HEADER + MINE.replace("    def __call__", odd))
    assert cli("score", study(), "item=id").status == 0
    assert (
        cli("score", study(), "item=id", "statistic=mine", "statistic.bandwidth=2").result["value"]
        == 2
    )


def test_broken_plugins_are_named_while_the_rest_work(shell, install, study):
    faults = {
        "no-import": "import absent_library",
        "quits": "raise SystemExit(1)",
        "misspelt-hook": HEADER + MINE.replace("retest_components", "retest_component"),
        "no-default": HEADER + MINE.replace(" = 1.0", ""),
        "not-a-class": HEADER + MINE.replace("[Mine]", "[3]"),
    }
    for package, source in faults.items():
        install(package, source)
    run = shell("score", study(), "item=id", "tracking=off", "report=false")
    assert (run.returncode, "Traceback" in run.stderr) == (0, False)
    assert all(f"'{package}' did not load" in run.stderr for package in faults)


def test_a_clash_of_names_is_an_error_that_names_both_packages(cli, plugin, study, capsys):
    plugin("lab-one", HEADER + MINE)
    plugin("lab-two", HEADER + MINE)
    for command in (["plugins"], ["score", study(), "item=id", "statistic=mine"]):
        assert main(command) == 2
        assert {"'lab-one'", "'lab-two'"} <= set(re.findall("'.*?'", capsys.readouterr().err))


@pytest.fixture
def fresh_registry():
    registry.cache_clear()
    yield
    registry.cache_clear()


def define(name_, value):
    @dataclass(frozen=True)
    class InNotebook(Statistic):
        name = name_

        def __call__(self, data, design):
            return value

    return InNotebook


@pytest.mark.usefixtures("fresh_registry")
def test_a_component_from_a_notebook_needs_no_packaging():
    X, items = np.arange(6.0)[:, None], list("AABBCC")
    assert retest.score(X, items, statistic=define("mine", 1.0)()).value == 1
    for value in (2.0, 3.0):  # a cell that is run again replaces its class
        retest.register(define("mine", value))
        assert retest.score(X, items, statistic="mine").value == value
    with pytest.raises(retest.PluginError, match="'retest'"):
        retest.register(define("i2c2", 0.0))
