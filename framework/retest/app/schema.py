"""The options of tasks and components, and reading values into their types."""

from dataclasses import MISSING, dataclass, fields
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from retest.errors import InputError
from retest.tasks import SUMMARIES
from retest.tasks.task import Task
from retest.utils.text import suggestion


def task_class(name: str) -> type[Task]:
    """A task by its name. The papers' studies are tasks named 'study.NAME'."""
    family, _, study = name.partition(".")
    if name in SUMMARIES:
        return import_module(f"retest.tasks.{name}").TASK
    if family == "study" and study.isidentifier() and find_spec(f"retest_studies.{study}"):
        return import_module(f"retest_studies.{study}").TASK
    raise InputError(
        f"There is no task '{name}'.{suggestion(name, SUMMARIES)} `retest --help` lists them."
    )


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
    annotations = get_type_hints(cls)
    return {
        field.name: Option(
            field.name,
            annotations[field.name],
            field.metadata.get("default", None if field.default is MISSING else field.default),
            field.metadata.get("help", ""),
            field.metadata.get("kind"),
            field.metadata.get("many", False),
        )
        for field in fields(cls)
        if field.init
    }


def _is_union(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType)


def _leaves(annotation: Any) -> list[Any]:
    if _is_union(annotation) or get_origin(annotation) in (tuple, Literal):
        return [leaf for argument in get_args(annotation) for leaf in _leaves(argument)]
    return [] if annotation in (NoneType, Ellipsis, None) else [annotation]


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(annotation, config=config)
