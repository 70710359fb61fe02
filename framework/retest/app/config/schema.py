"""The options of tasks and components, and reading values into their types."""

import json
from dataclasses import MISSING, dataclass, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from retest.errors import InputError
from retest.interfaces import Task
from retest.io.writing import jsonable
from retest.registry import registry


def task_class(name: str) -> type[Task]:
    return cast(type[Task], registry().entry("task", name).component)


@dataclass(frozen=True)
class Option:
    """A field of a task or a component."""

    name: str
    annotation: Any
    default: Any
    help: str = ""
    kind: str | None = None
    """The kind of component that it chooses, if it does."""
    many: bool = False
    command: bool = False

    @property
    def leaves(self) -> list[Any]:
        """The types and literal values in the annotation, None aside."""
        return _leaves(self.annotation)

    @property
    def is_text(self) -> bool:
        return all(leaf in (str, Path) or isinstance(leaf, str) for leaf in self.leaves)

    @property
    def is_list(self) -> bool:
        alternatives = get_args(self.annotation) if _is_union(self.annotation) else ()
        return self.many or any(get_origin(a) is tuple for a in (self.annotation, *alternatives))

    @property
    def is_mapping(self) -> bool:
        """Whether it holds lists of text under the user's own names, given as `key.NAME=[a,b]`."""
        return any(get_origin(a) is dict for a in (self.annotation, *get_args(self.annotation)))

    @property
    def takes_a_number(self) -> bool:
        """Whether a lone number means something else than a list of it, as in skip=3."""
        return _is_union(self.annotation) and int in get_args(self.annotation)

    def validate(self, value: Any, key: str) -> Any:
        """The value in the annotated type."""
        try:
            return _adapter(self.annotation).validate_python(value)
        except ValidationError as error:
            reasons = dict.fromkeys(problem["msg"] for problem in error.errors())
            reason = ", or ".join(reasons).replace("Input should", "it should")
            raise InputError(
                f"{key}={error.errors()[0]['input']} cannot be used: {reason}."
            ) from None


@cache
def options_of(cls: type) -> dict[str, Option]:
    try:
        annotations = get_type_hints(cls)
    except NameError:  # a type that is imported only for type checkers
        annotations = {}
    options = {}
    for field in fields(cls):
        if field.init:
            known = {k: v for k, v in field.metadata.items() if k in Option.__annotations__}
            options[field.name] = Option(
                field.name,
                annotations.get(field.name, Any),
                **{"default": None if field.default is MISSING else field.default, **known},
            )
    return options


@cache
def defaults_of(cls: type) -> dict[str, Any]:
    """As they are saved."""
    plain = jsonable({name: option.default for name, option in options_of(cls).items()})
    return json.loads(json.dumps(plain, default=repr))


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType)


def _leaves(annotation: Any) -> list[Any]:
    if _is_union(annotation) or get_origin(annotation) in (tuple, dict, Literal):
        return [leaf for argument in get_args(annotation) for leaf in _leaves(argument)]
    return [] if annotation in (NoneType, Ellipsis, None) else [annotation]


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(annotation, config=config)
