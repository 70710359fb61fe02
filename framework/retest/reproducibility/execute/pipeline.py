"""The user's command, and how it is run."""

import json
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import pbkdf2_hmac
from itertools import pairwise
from pathlib import Path

from retest.errors import InputError

_PLACEHOLDER = re.compile(r"\{(subject|out|condition)\}")
ANY_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PROGRAM = re.compile(r"[^\s=:]+")
_SHELLS = {"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish"}
_EXAMPLE = "-- python run.py {subject} {out} {condition}"


@dataclass(frozen=True)
class Pipeline:
    """An argument list with the placeholders `{subject}`, `{out}` and `{condition}`."""

    command: Sequence[str] = field(repr=False)
    command_b: Sequence[str] = field(default=(), repr=False)
    """The second condition's command, if it has its own."""
    conditions: Sequence[str] = ("a", "b")
    resumable: bool = False
    """Whether the pipeline skips the steps whose outputs it finds."""
    timeout: float | None = None
    grace: float = 5.0
    code: Sequence[str] = ()
    """Files and folders that belong to the pipeline, beside those that the command leads to."""
    allow_edits: Sequence[str] = ()
    """Its parts that may change between runs."""
    values: Mapping[str, str] = field(default_factory=dict)
    """Further placeholders, with what stands for each."""

    def __post_init__(self) -> None:
        if len(self.conditions) != 2 or self.conditions[0] == self.conditions[1]:
            raise InputError("conditions needs two different names: 'conditions=[old,new]'.")
        for command in self.commands:
            if len(command) == 1 and len(command[0].split()) > 1:
                raise InputError(
                    "The command is one word, and no shell will split it. "
                    f"Give it without quotes, after two dashes: {_EXAMPLE}"
                )
            if not any("{out}" in word for word in command):
                raise InputError(
                    "The command needs {out}, the folder where it writes one subject's files. "
                    f"Give it after two dashes: {_EXAMPLE}"
                )
        if self.same_twice and tuple(self.conditions) != ("a", "b"):
            raise InputError(
                "Both conditions would run the same command. Put {condition} in it, or give "
                "the second one as 'command_b=[...]'."
            )
        if not (self.grace >= 0 and (self.timeout is None or self.timeout > 0)):
            raise InputError("timeout must be above 0 seconds, and grace 0 or more.")

    @property
    def commands(self) -> tuple[list[str], list[str]]:
        return list(self.command), list(self.command_b or self.command)

    @property
    def same_twice(self) -> bool:
        first, second = self.commands
        return first == second and not any("{condition}" in word for word in first)

    def is_quoted_in(self, text: str) -> bool:
        """Whether a text holds the start of a word of the command, which may be a secret."""
        command = _PLACEHOLDER.sub(" ", " ".join([*self.command, *self.command_b]))
        return any(word[:4] in text for word in re.findall(r"[^\s=:,/@'\"]{3,}", command))

    def arguments(self, side: int, subject: str, out: Path) -> list[str]:
        """Placeholders are replaced in one pass: what a name holds is never looked at."""
        values = {"subject": subject, "out": str(out), "condition": self.conditions[side]}
        command, values = self.commands[side], {**values, **self.values}
        for name in ANY_PLACEHOLDER.findall(_shell_script(command)):
            if name in values and shlex.quote(values[name]) != values[name]:
                raise InputError(
                    f"The shell would read '{values[name]}' as code, since {{{name}}} is inside "
                    'its script. Pass it as an argument: sh -c \'run "$1" "$2"\' sh {subject} {out}'
                )
        arguments = filled(command, values)
        if shutil.which(arguments[0]):
            return arguments
        if not _PROGRAM.fullmatch(arguments[0]):
            raise InputError(
                "The command's first word is not a program. No shell sees the command, so give "
                "each word apart, and put `env` before NAME=value."
            )
        raise InputError(
            f"The program '{arguments[0]}' was not found, or is not executable. "
            "Give its path, or put its interpreter first."
        )


def filled(command: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """Braces around any other word stay as they are."""
    return [ANY_PLACEHOLDER.sub(lambda m: values.get(m[1], m[0]), word) for word in command]


def outline(command: Sequence[str], gap: str) -> list[str]:
    """What may be saved of a command: its program's name, its placeholders and a digest.

    Any other word may be a secret, so `gap` stands for them all.
    """
    program = [Path(command[0]).name] if _PROGRAM.fullmatch(command[0]) else []
    used = dict.fromkeys(match[0] for word in command for match in _PLACEHOLDER.finditer(word))
    return [*program, gap, *used, f"digest:{_slow_digest(tuple(command))}"]


@cache
def _slow_digest(command: tuple[str, ...]) -> str:
    """Slow, so that a reader who knows the rest of the command cannot try passwords quickly."""
    return pbkdf2_hmac("sha256", json.dumps(command).encode(), b"retest", 100_000, 8).hex()


def _shell_script(command: Sequence[str]) -> str:
    """The text that the command hands to a shell with -c, if any."""
    in_shell = False
    for word, following in pairwise(command):
        if in_shell and re.fullmatch(r"-[a-z]*c[a-z]*", word):
            return following
        in_shell = Path(word).name in _SHELLS or (in_shell and word.startswith(("-", "pipefail")))
    return ""
