"""Rules by file pattern: what to ignore in those files, and their tolerances."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from retest.data.comparing import plain_name
from retest.data.difference import Criteria, Tolerance
from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT
from retest.reproducibility.diff.patterns import path_expression
from retest.utils.text import listing, suggestion

TOLERANCES = ("atol", "rtol")
_LISTS = ("ignore_keys", "ignore_lines", "ignore_columns", "row_key")
_MOST_ENTRIES = 200
_FORM = 'Write a pattern in quotes and then its settings, as in "*.json": {ignore_keys: [date]}.'

GivenRules = Mapping[str, Mapping[str, Any]] | str | PathLike[str]


@dataclass(frozen=True)
class Rule:
    pattern: str
    settings: Mapping[str, Any]
    """Fields of `Criteria`."""

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return re.compile("(?s:.*/)?" + path_expression(self.pattern.removeprefix(f"{SUBJECT}/")))

    def takes(self, name: str) -> bool:
        """A pattern may match any run of a name's parts, with or without '.gz'."""
        return any(map(self._expression.fullmatch, (name, plain_name(name))))

    def applied(self, criteria: Criteria) -> Criteria:
        """What is ignored adds up. Tolerances and the rows' key replace earlier ones."""
        settings: dict[str, Any] = {
            key: (*getattr(criteria, key), *value) if key.startswith("ignore_") else value
            for key, value in self.settings.items()
        }
        named = settings.get("tolerances", {}).items()
        settings["tolerances"] = (*criteria.tolerances, *(Tolerance(n, **own) for n, own in named))
        return replace(criteria, **settings)


def load_rules(given: GivenRules) -> list[Rule]:
    """From a YAML file, or from a mapping of the same form."""
    if isinstance(given, Mapping):
        return _rules(given)
    from retest.utils.yaml_text import parse_yaml, read_yaml

    path = Path(given)
    if not path.is_file():
        raise InputError(f"rules={path} is not a file. Check the path.")
    try:
        text = read_yaml(path, "rules")
        if bare := re.search(r"(?m)^[*{][^\s\"']*(?=:\s*$|: [{])", text):
            raise InputError(f'YAML needs quotes round this pattern: "{bare[0]}".')
        return _rules(parse_yaml(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _rules(content: Any) -> list[Rule]:
    if not (isinstance(content, Mapping) and content):
        raise InputError(f"There is no rule. {_FORM}")
    _check_length(content, "The rules have")
    return [_rule(pattern, settings) for pattern, settings in content.items()]


def _rule(pattern: str, settings: Any) -> Rule:
    if not (isinstance(settings, Mapping) and settings):
        raise InputError(f"'{pattern}' has no settings. {_FORM}")
    try:
        rule = Rule(pattern, {key: _value(key, value) for key, value in settings.items()})
        rule.applied(Criteria())
        rule.takes("")
    except InputError as error:
        raise InputError(f"In the rule for '{pattern}': {error}") from None
    return rule


def _value(key: str, value: Any) -> Any:
    known = (*_LISTS, *TOLERANCES, "tolerances")
    if key not in known:
        raise InputError(f"'{key}' is not one of {listing(known)}.{suggestion(key, known)}")
    if key == "tolerances":
        return _tolerances(value)
    if key in TOLERANCES:
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputError(f"{key} must be one number, such as 1e-6.") from None
    texts = value if isinstance(value, list | tuple) else [value]
    _check_length(texts, f"{key} has")
    if not (texts and all(isinstance(text, str | int) and text != "" for text in texts)):
        raise InputError(f"{key} must be a text or a list of texts, none of them empty.")
    return tuple(map(str, texts))


def _tolerances(given: Any) -> dict[str, dict[str, float]]:
    settings = given.values() if isinstance(given, Mapping) else ()
    if not settings or not all(
        isinstance(own, Mapping) and own and own.keys() <= set(TOLERANCES) for own in settings
    ):
        raise InputError(
            "tolerances must give atol or rtol for each column or key, as in {beta: {atol: 1e-5}}."
        )
    _check_length(given, "tolerances has")
    return {str(n): {key: _value(key, own[key]) for key in own} for n, own in given.items()}


def _check_length(entries: Any, what: str) -> None:
    if len(entries) > _MOST_ENTRIES:
        raise InputError(f"{what} over {_MOST_ENTRIES} entries, the limit. Use wildcards.")
