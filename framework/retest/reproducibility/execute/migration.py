"""Carrying on in a study of format 1."""

import ast
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from retest.registry import registry


def comparison_settings(saved: str) -> dict[str, Any]:
    """The settings of a comparison, from the `repr` that format 1 kept. Empty if it is not one."""
    try:
        settings = _arguments(ast.parse(saved, mode="eval").body)
    except SyntaxError:
        return {}
    settings["comparators"] = list(map(_comparator, settings["comparators"].elts))
    return json.loads(json.dumps(settings, default=_plain))


def close_logs(state: Path) -> None:
    """Leave the logs to their owner. In a shared study, those of others cannot be changed."""
    for log in state.glob("*/run-*.log"):
        with suppress(PermissionError):
            log.chmod(0o600)


def _comparator(node: ast.expr) -> dict[str, Any]:
    if not isinstance(node, ast.Call):
        name = _plain(node)
        classes = [entry.component for entry in registry().entries("comparator")]
        defaults = next((cls().parameters for cls in classes if cls.name == name), {})
        return {"name": name, "parameters": defaults}
    # The built-in classes were called by their names, capitalised. A plugin's may not be.
    names = {e.component.__qualname__: e.component.name for e in registry().entries("comparator")}
    called = ast.unparse(node.func)
    return {"name": names.get(called, called.lower()), "parameters": _arguments(node)}


def _arguments(call: Any) -> dict[str, Any]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def _plain(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)
