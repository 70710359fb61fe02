"""Which version of the pipeline made a run. One study never holds the runs of two."""

import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from retest.errors import InputError
from retest.io.hashing import content_hash
from retest.reproducibility.execute import mentions
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import SIDES, Stamp, SubjectState
from retest.utils.text import list_argument, listing

_MOST_FILES = 2000


class EditedError(InputError):
    """The pipeline is no longer the one that the study began with."""


@dataclass(frozen=True)
class PipelinePart:
    """A file of the pipeline, or a container image, as it was when the round began."""

    name: str
    digest: str
    path: Path | None = None
    """None for a part that workers do not check: their machines may each have their own."""
    stamp: Stamp | None = None
    fixed: bool = True
    """False for a file that the pipeline may write to, until a run has left it as it was."""

    def is_intact(self) -> bool:
        if not self.path:
            return True
        try:
            return Stamp.of(self.path.stat()) == self.stamp or _hash(self.path) == self.digest
        except (OSError, InputError):
            return False


@dataclass(frozen=True)
class Version:
    """The parts under each condition. Keys are digests, since a command's words may be secret."""

    parts: Sequence[dict[str, PipelinePart]]
    allowed: Sequence[str]

    @classmethod
    def of(cls, pipeline: Pipeline, study: Path) -> "Version":
        return cls([_parts(pipeline, side, study) for side in SIDES], pipeline.allow_edits)

    def confirmed_by(self, states: Iterable[SubjectState]) -> "Version":
        """Raise unless these subjects' runs were made by this version, which is still in place."""
        parts, edited = [dict(own) for own in self.parts], []
        runs = (run for state in states for run in state.kept_runs())
        seen = {(run.side, *pair) for run in runs for pair in run.version.items()}
        for side, key, digest in seen:
            if part := parts[side].get(key):
                parts[side][key] = replace(part, fixed=True)
                if digest != part.digest:
                    edited.append(part)
        self._refuse(edited)
        confirmed = replace(self, parts=parts)
        for side in SIDES:
            confirmed.check(side)
        return confirmed

    def check(self, side: int) -> None:
        """Raise if the pipeline has been edited since the round began."""
        self._refuse([p for p in self.parts[side].values() if p.fixed and not p.is_intact()])

    def digests(self, side: int) -> dict[str, str]:
        """What a run records once it has ended."""
        return {key: part.digest for key, part in self.parts[side].items() if part.is_intact()}

    def _refuse(self, edited: Sequence[PipelinePart]) -> None:
        if names := sorted({part.name for part in edited if not self._allows(part.name)}):
            raise EditedError(
                f"{listing(names)} changed after this study began, and one study cannot mix two "
                "versions of a pipeline. Undo the change, or choose another out= folder. If it "
                "changes no output, add "
                f"{list_argument('allow_edits', [*self.allowed, *names])}."
            )

    def _allows(self, name: str) -> bool:
        places = (Path(shutil.which(allowed) or allowed).resolve() for allowed in self.allowed)
        return name in self.allowed or any(map(Path(name).resolve().is_relative_to, places))


def _parts(pipeline: Pipeline, side: int, study: Path) -> dict[str, PipelinePart]:
    """What the command names, and the code that this leads to in turn."""
    condition = pipeline.conditions[side]
    command = [word.replace("{condition}", condition) for word in pipeline.commands[side]]
    parts = {
        _key("image", name): PipelinePart(name, identity)
        for name, identity in mentions.images(command).items()
    }
    waiting = deque(("", *found) for found in mentions.in_command(command, condition))
    listed: set[str] = set()

    def add_set(name: str, files: list[Path], members: list[Path]) -> None:
        """Adding or removing one of the `members` is an edit too."""
        names = "\0".join(sorted(path.name for path in members))
        parts[_key("set", name)] = PipelinePart(name, _key("", names))
        listed.update(map(str, files))
        waiting.extend(("", str(path), path) for path in files)

    for top, files in _listed(pipeline.code, condition, study):
        # Beside a study, plans and results come and go.
        holds_study = study.resolve().is_relative_to(top.resolve())
        add_set(str(top), files, list(filter(mentions.is_code, files)) if holds_study else files)
    for pattern, files in mentions.patterns("\n".join(command), Path()):
        add_set(pattern, files, files)
    read: set[Path] = set()
    while waiting and len(read) < _MOST_FILES + len(listed):
        parent, word, path = waiting.popleft()
        key, real = _key(parent, word), path.resolve()
        if key in parts or real.is_relative_to(study.resolve()) or not os.access(real, os.R_OK):
            continue
        system = mentions.is_system(real)
        code = bool(parent) or word in listed or mentions.is_code(real)
        checked, stamp = None if system else path.absolute(), Stamp.of(path.stat())
        parts[key] = PipelinePart(str(path), _hash(path), checked, stamp, fixed=code)
        if not system and real not in read and (code or not path.suffix):  # as in `sh run`
            read.add(real)
            waiting.extend((key, *found) for found in mentions.in_script(path, condition))
            for pattern, files in mentions.patterns(mentions.script_text(path), real.parent):
                add_set(pattern, files, files)
    return parts


def _listed(code: Sequence[str], condition: str, study: Path) -> Iterator[tuple[Path, list[Path]]]:
    for given in code:
        top = Path(given.replace("{condition}", condition))
        if not top.exists():
            raise InputError(f"code= names {top}, which does not exist. Check the path.")
        files = [top] if top.is_file() else []
        for folder, inner, names in os.walk(top):
            visible = (name for name in inner if name[0] != "." and name != "__pycache__")
            inner[:] = [name for name in visible if Path(folder, name).absolute() != study]
            files += [Path(folder, name) for name in names if name[0] != "."]
            if len(files) > _MOST_FILES:
                raise InputError(
                    f"code= names {top}, which holds over {_MOST_FILES:,} files. "
                    "Name only the folders that hold the pipeline's code."
                )
        yield top, sorted(filter(Path.is_file, files))


def _key(parent: str, word: str) -> str:
    return sha256(os.fsencode(f"{parent}\0{word}")).hexdigest()[:16]


def _hash(path: Path) -> str:
    return content_hash(path)[:32]
