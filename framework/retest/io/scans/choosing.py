"""Which of a folder's files are measurements, and which of them belong together."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from retest.errors import InputError
from retest.interfaces import Reader
from retest.io.formats import Formats
from retest.io.labels.patterns import Fields, fields_of
from retest.io.options import ReadOptions
from retest.io.scans.parts import HEMISPHERE
from retest.io.walking import visible_files
from retest.utils.text import MOST_NAMED, count, listing, natural_order

_SIDECAR = re.compile(
    r"\.(json|bval|bvec|html?|log|md|pdf|png|svg)$|_(scans|sessions|channels|electrodes)\.tsv$"
    r"|_desc-confounds_|_(physio|stim)\.tsv"
)
_EVENTS = re.compile(r"_events\.tsv$")
_LABEL = re.compile(r"(?i)(?:^|_)(?:sub|ses|session|visit|scan|rep|run)[-_]?[^_.]+")


@dataclass
class Scan:
    """The files of one measurement, usually one, and the labels in their paths."""

    files: list[str]
    fields: Fields


class Folder:
    """A folder's measurements, each under the relative path of its first file."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options, self._formats = path, options, Formats(options)
        self.everything = sorted(visible_files(path), key=natural_order)
        roles = (
            options.item,
            options.session,
            options.strata,
            options.pattern,
            *options.where,
            options.by,
        )
        self._hemi_is_a_label = any("hemi" in str(role).lower() for role in roles)
        self.readers = self._readable()
        self.scans = self._grouped(self._named())

    def stem(self, name: str) -> str:
        return name[: len(name) - len(self._formats.suffix(name))]

    def files(self) -> list[str]:
        """Every file that the readers open."""
        own = [name for scan in self.scans.values() for name in scan.files]
        return own + [other for name in own for other in self._companions(name, self.readers[name])]

    def notes(self) -> list[str]:
        used, notes = set(self.files()), []
        if passed := [name for name in self.everything if name not in used]:
            notes.append(f"Passed over {count(len(passed), 'other file')}: {listing(passed, 3)}.")
        # Where each measurement has a folder, one without the file is a run that failed.
        places = {name.partition("/")[0] for name in self.scans if "/" in name}
        if len(places) == len(self.scans):
            shapes = {_without_numbers(place) for place in places}
            others = dict.fromkeys(name.partition("/")[0] for name in passed if "/" in name)
            if empty := [p for p in others if p not in places and _without_numbers(p) in shapes]:
                notes.append(f"Took no measurement from {listing(empty, MOST_NAMED)}.")
        if joined := next((scan.files for scan in self.scans.values() if scan.files[1:]), None):
            notes.append(f"Joined the files of each measurement, as {listing(joined)}.")
        return notes

    def refuse_mixed_kinds(self) -> None:
        """Stop if the names differ by more than their labels, as a T1w's and a BOLD's do."""
        options = self.options
        if options.files or not any(scan.fields for scan in self.scans.values()):
            return
        kinds, rivals = {}, defaultdict(list)
        for name, scan in self.scans.items():
            ending = _LABEL.split(name.rpartition("/")[2])[-1]
            ending = HEMISPHERE.sub("*", ending) if self._hemi_is_a_label else ending
            kinds[name] = _without_numbers(ending.partition(".")[0])
            rivals[tuple(scan.fields.items())].append(name)
        choices = []
        names = next((names for names in rivals.values() if names[1:]), None)
        if names and not options.metadata:  # which may tell them apart
            names.sort(key=lambda name: not self.readers[name].combines)  # tables before images
            labels = self.scans[names[0]].fields
            choices.append(_telling_apart(names, map(labels.get, ("item", "session", "run"))))
        if not (options.pattern or options.session):
            bare = (name.rpartition("/")[2] for name in self.scans)
            tasks = {task for name in bare for task in re.findall(r"_(task-[^_.]+)", name)}
            choices.append([f"*{kind}.*" for kind in dict.fromkeys(kinds.values())])
            choices.append([f"*{task}_*" for task in sorted(tasks)])
        for globs in choices:
            if len(globs) > 1:
                raise InputError(
                    f"{self.path} holds more than one kind of file: {listing(globs, 30)}. Choose "
                    f"one, as in 'files={globs[0]}', or take them all with 'files=*'."
                )

    def _companions(self, name: str, reader: Reader) -> list[str]:
        others = reader.companions(self.path / name)
        return [other.relative_to(self.path).as_posix() for other in others]

    def _wanted(self) -> list[str]:
        """The files that the options leave."""
        options, names = self.options, self.everything
        if options.files:
            names = [name for name in names if _matches(name, [options.files])]
        if given := {os.path.realpath(path) for path in (options.metadata, options.mask) if path}:
            names = [name for name in names if os.path.realpath(self.path / name) not in given]
        names = [name for name in names if not _matches(name, options.confound_globs)]
        if options.files:
            return [n for n in names if self._formats.suffix(n) or not _SIDECAR.search(n)]
        events = [name for name in names if _EVENTS.search(name)]
        if events and options.aggregate:  # They are where BIDS keeps trials.
            return events
        return [name for name in names if not (_SIDECAR.search(name) or _EVENTS.search(name))]

    def _readable(self) -> dict[str, Reader]:
        """The wanted files that have a reader, less those that only accompany others."""
        options, formats, names = self.options, self._formats, self._wanted()
        by_content = (
            {} if options.lays_out else {n: formats.recognised(self.path / n) for n in names}
        )
        known = {name: reader for name, reader in by_content.items() if reader}
        # A file that is named like the known ones is one of them, damaged.
        alike = {_ending(name): reader for name, reader in known.items()}
        readers = {}
        for name in names:
            if name not in known and (options.reader or formats.suffix(name)):
                readers[name] = formats.reader(self.path / name)
            elif reader := known.get(name) or alike.get(_ending(name)):
                readers[name] = reader
        beside = {glob for reader in readers.values() for glob in reader.side_files}
        for name in reversed(list(readers)):  # The .img is kept, and not its .hdr.
            if name not in known and _matches(name, beside):
                readers.pop(name, None)
            elif name in readers:
                for other in self._companions(name, readers[name]):
                    readers.pop(other, None)
        if not readers:
            which = f"that matches files={options.files} and " if options.files else "that "
            cure = "For text under another suffix, add reader=text."
            if any(map(formats.suffix, self.everything)):
                cure = "Sidecars, such as BIDS events, are read only if files= matches them."
            holds = f" It holds {listing(self.everything, 3)}. {cure}" if self.everything else ""
            raise InputError(f"{self.path} has no file {which}has a reader.{holds}")
        return readers

    def _named(self) -> dict[str, Fields]:
        """The files that are measurements, with the labels in their paths."""
        options, files, suffix = self.options, list(self.readers), self._formats.suffix
        fields = fields_of(map(self.stem, files), options.pattern)
        if options.pattern:  # It may include the suffix.
            whole = fields_of(files, options.pattern)
            fields = [b if a is None else a for a, b in zip(fields, whole, strict=True)]
        named = {name: row for name, row in zip(files, fields, strict=True) if row is not None}
        if named and not options.pattern:
            kinds = set(map(suffix, named))
            odd = [name for name in files if name not in named and suffix(name) in kinds]
            if odd := [name for name in odd if re.search(r"(?i)(sub|ses)[a-z]*\W?_?\d", name)]:
                raise InputError(
                    f"{self.path}: {listing(odd, MOST_NAMED)} are not named like "
                    f"{next(iter(named))}. Rename them, or choose with files= or pattern=."
                )
        if not named and options.metadata and not options.pattern:
            return {name: {} for name in files}
        if not named:
            expected = f"pattern={options.pattern}" if options.pattern else "sub-01_ses-1_..."
            raise InputError(
                f"{self.path}: no file is named like {expected}; it holds {listing(files, 3)}. "
                "Describe the paths, as in 'pattern=visit_{session}/{item}/scan.txt', or list the "
                "files in a table given as metadata=."
            )
        return named

    def _grouped(self, named: dict[str, Fields]) -> dict[str, Scan]:
        """Files with the same labels are one scan if they are hemispheres, or chosen to combine."""
        options, groups = self.options, defaultdict(list)
        for name, fields in named.items():
            place, key = name.rpartition("/")[0], name
            if not self._hemi_is_a_label:
                fields = {label: text for label, text in fields.items() if label != "hemi"}
            if fields and self.readers[name].combines and options.files:
                key = place
            elif fields:
                key = HEMISPHERE.sub("*", name)
            groups[key, *fields.items()].append(name)
        return {files[0]: Scan(files, named[files[0]]) for files in groups.values()}


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatch(name, glob) or fnmatch(name, f"*/{glob}") for glob in globs)


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+", "*", name)


def _ending(name: str) -> str:
    """The file's name from its first dot, or else all of it."""
    bare = name.rpartition("/")[2]
    return bare[max(bare.find("."), 0) :]


def _telling_apart(names: Sequence[str], labels: Iterable[str | None]) -> list[str]:
    """A value of files= for each of the files that have these labels."""
    texts = "|".join(re.escape(text) for text in labels if text)
    labelled = re.compile(rf"^.*(?<![A-Za-z0-9])[A-Za-z]*(?:{texts})(?=[._-]|$)")
    bare = [name.rpartition("/")[2] for name in names]
    if all(map(labelled.match, bare)):
        bare = [labelled.sub("*", name) for name in bare]
    either = (HEMISPHERE.sub(lambda side: re.sub("[lrLR]", "?", side[0]), name) for name in bare)
    return list(dict.fromkeys(either))
