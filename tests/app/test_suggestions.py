"""The commands and options that retest's own messages suggest."""

import ast
import contextlib
import re
import shlex

import pytest

from retest.app import commands
from retest.app.cli import main
from retest.app.config.schema import options_of, task_class
from retest.app.usage import BUILT_IN

PLACEHOLDER = re.compile(r"[A-Z]{2,}\b|\bN\b|\.\.\.|\ba,b\b|^None$|^$")


def test_the_demos_next_commands_work(cli):
    demo = cli("demo")
    suggested = re.findall("`retest (.*?)`", demo.stdout)
    assert len(suggested) == 2
    with contextlib.chdir(demo.folder):
        for command in suggested:
            assert main([*shlex.split(command), "tracking=off", "report=false"]) == 0


@pytest.mark.parametrize(
    "table",
    [
        "id,order,x,y\na,1,1,5\na,2,2,4.5\nb,1,4,1\nb,2,6,2\nc,1,3,7\nc,2,2.5,8",
        "id,Age (y),x,y\na,31,1,5\na,31,2,4.5\nb,44,4,1\nb,44,6,2\nc,20,3,7\nc,20,2.5,8",
        "id,Ann's,Bo Li\na,1,2\nb,4,6\nc,3,2.5",
    ],
)
def test_a_list_in_a_refusal_can_be_pasted(cli, tmp_path, table):
    (tmp_path / "t.csv").write_text(table)
    command = ["score", "t.csv", "item=id", "transform=zscore"]
    lists = re.findall(r"'\w+=\[.*?\]'", cli(*command).stderr)
    assert lists
    for pasted in lists:
        assert cli(*command, *shlex.split(pasted)).status == 0


@pytest.fixture(scope="module")
def messages(root):
    """Every text in the source, apart from docstrings."""
    texts = set()
    for path in [*root.glob("framework/**/*.py"), *root.glob("plugins/**/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
        texts |= {node.value for node in constants if isinstance(node.value, str)}
    return texts


@pytest.fixture
def refusal(cli, tmp_path):
    """Why a command would not start. An out= that is a file stops it after its options' checks."""
    (tmp_path / "taken").touch()

    def ask(task, *words):
        end = words.index("--") if "--" in words else len(words)
        said = cli(task, *words[:end], "out=taken", *words[end:]).stderr
        return "" if re.search("out=taken is a file|no such file|does not exist", said) else said

    return ask


def test_every_command_that_a_message_names_exists(messages):
    named = {name for text in messages for name in re.findall(r"(?:`|: )retest ([a-z]+)", text)}
    assert {"demo", "plan"} <= named <= {*BUILT_IN, *commands.COMMANDS}


@pytest.mark.parametrize("task", BUILT_IN)
def test_the_examples_in_the_help_are_accepted(refusal, task):
    for example in task_class(task).examples:
        assert refusal(*shlex.split(example)[1:]) == "", example


def test_every_setting_that_a_message_spells_out_is_accepted(messages, refusal):
    options = {task: options_of(task_class(task)) for task in BUILT_IN}
    spelled = {
        (key, value.rstrip(".,;:)"))
        for text in messages
        if not text.startswith("retest ")  # an example, checked above
        for key, value in re.findall(r"(?:^|[ '`])([a-z_]+)=([^\s'`]+)", text)
    }
    checked = 0
    for key, value in sorted(spelled):
        takers = [task for task in options if key in options[task]]
        if takers and not PLACEHOLDER.search(value):
            inputs = {task: ["input"] * (task_class(task).takes != "none") for task in takers}
            refusals = (refusal(task, *inputs[task], f"{key}={value}") for task in takers)
            assert not all(refusals), f"{key}={value}"
            checked += 1
    assert checked > 20
    assert refusal("score", "input", "missing=guess")
