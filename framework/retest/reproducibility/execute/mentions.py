"""The files and container images that a command leads to. Nothing of the pipeline is run."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_CODE = {".sh", ".bash", ".csh", ".tcsh", ".zsh", ".py", ".r", ".m", ".jl", ".pl", ".rb", ".js"}
_CODE |= {".awk", ".nf", ".smk", ".cwl", ".wdl", ".jar", ".sif", ".simg", ".sqsh"}
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
_NOT_FILES = ("/dev/std", "/dev/fd/", "/proc/", "/sys/")
_ENGINES = ("docker", "podman")
_UNNAMED = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "snakemake": ("Snakefile", "workflow/Snakefile"),
}
_LONGEST_SCRIPT = 2**20

_WORD = re.compile(r"[^\s'\"`;|&<>()\[\]=:,\0]+")
_QUOTED = re.compile(r"""['"]([^'"\n\0]+)['"]""")
_VARIABLE = re.compile(r"\$\{?\w+\}?")
_ASSIGNED = re.compile(r"""\b(\w+)=['"]?([^\s'";&|]+)""")
_COMMENT = re.compile(r"^\s*#(?!!).*", re.MULTILINE)
_CD = re.compile(r"\bcd\s+['\"]?([^\s'\";&|)]+)")
_SOURCED = re.compile(r"(?:^|[\s;&])(?:source|\.)[ \t]+([^\n;&|]+)")
_CALLED = re.compile(r"(?:^|[;&|(]|\b(?:then|do|exec|time|-c)\s)[ \t]*([\w.+-]+)", re.MULTILINE)
_MODULE = re.compile(r"\s-m\s+([\w.]+)")
_IMPORT = re.compile(
    r"(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|[\w., \t*]+)", re.MULTILINE
)

Mentions = Iterator[tuple[str, Path]]
"""Each file as it is written in the text, and where it is."""


def is_code(path: Path) -> bool:
    """Whether a file is a script, a program or an image. Some drives call every file executable."""
    if path.suffix.lower() in _CODE or path.name in ("Makefile", "Snakefile"):
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"))
    return False


def is_system(path: Path) -> bool:
    return str(path.resolve()).startswith(_SYSTEM)


def in_command(command: Sequence[str], condition: str) -> Mentions:
    """The program, and any file that a word or a part of one names."""
    text = "\n".join(command)
    if program := shutil.which(command[0]):
        yield command[0], Path(program)
    for word in dict.fromkeys([*command[1:], *_words(text)]):
        for path in _files(word, _folders(text, Path()), condition):
            yield word, path
    yield from _programs(text, Path())
    if any(Path(word).name.startswith("python") for word in _words(text)):
        yield from _imports(text, Path())


def in_script(script: Path, condition: str) -> Mentions:
    """The code that a script names, sources or imports. Other files may be its data or its logs."""
    text, here = script_text(script), script.resolve().parent
    sourced, folders = _words("\n".join(_SOURCED.findall(text))), _folders(text, here)
    for word in _words(text):
        for path in _files(word, folders, condition):
            if (word in sourced or is_code(path)) and not is_system(path):
                yield word, path
    is_python = script.suffix == ".py" or "python" in text.partition("\n")[0]
    yield from _imports(text, here) if is_python else _programs(text, here)


def script_text(script: Path) -> str:
    """Without its comments. Empty for a binary file."""
    with script.open("rb") as file:
        content = file.read(_LONGEST_SCRIPT)
    return "" if b"\0" in content else _COMMENT.sub("", os.fsdecode(content))


def patterns(text: str, here: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each pattern such as `steps/*.sh`, with the scripts that it matches."""
    for word in _words(text):
        if "*" in Path(word).name and Path(word).suffix.lower() in _CODE:
            folders = [folder / Path(word).parent for folder in _folders(text, here)]
            name = re.sub(r"\*+", "*", Path(word).name)
            matches = (sorted(filter(Path.is_file, folder.glob(name))) for folder in folders)
            if found := next(filter(None, matches), None):
                yield word, found


def images(command: Sequence[str]) -> dict[str, str]:
    """The ID of each local Docker or Podman image that the command names, since a tag can move."""
    words = [word for argument in command for word in re.split(r"[\s'\";]+", argument)]
    engine = next((word for word in words if Path(word).name in _ENGINES), None)
    if not engine:
        return {}
    layout = "{{.Repository}}:{{.Tag}} {{.ID}}"
    try:
        listed = subprocess.run(
            [engine, "images", "--no-trunc", "--format", layout],
            capture_output=True,
            text=True,
            timeout=60,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):  # the pipeline's own run will say what is wrong
        return {}
    found = {}
    for line in listed.splitlines():
        name, _, identity = line.partition(" ")
        for word in words:
            if f"/{name}".endswith((f"/{word}", f"/{word}:latest")):
                found[word] = identity
    return found


def _words(text: str) -> list[str]:
    """As they are written, and with the variables that the text itself sets filled in."""
    values = dict(_ASSIGNED.findall(text))
    words = [*_WORD.findall(text), *_QUOTED.findall(text)]
    filled = [_VARIABLE.sub(lambda m: values.get(m[0].strip("${}"), m[0]), w) for w in words]
    return list(dict.fromkeys([*words, *filled]))


def _folders(text: str, here: Path) -> list[Path]:
    entered = [Path(os.path.expandvars(folder)) for folder in _CD.findall(text)]
    return list(dict.fromkeys([Path(), here, *entered]))


def _files(word: str, folders: Sequence[Path], condition: str) -> Iterator[Path]:
    """A variable may be the environment's, the condition, or the script's own folder."""
    readings = [word, os.path.expandvars(word), _VARIABLE.sub(lambda _: condition, word)]
    if word.startswith(("$", "/")):
        readings.append(readings[-1].partition("/")[2])
    for reading in dict.fromkeys(map(os.path.expanduser, readings)):
        for folder in folders:
            path = folder / reading
            if os.path.isfile(path) and not str(path).startswith(_NOT_FILES):  # noqa: PTH113
                yield path
                return


def _programs(text: str, here: Path) -> Mentions:
    """What a shell finds on the PATH, or `python -m`. The system's tools change with updates."""
    for name in dict.fromkeys(_CALLED.findall(text)):
        program = shutil.which(name)
        if program and not is_system(Path(program)):
            yield name, Path(program)
    for module in _MODULE.findall(text):
        yield from _modules(f"{module}.__main__", here)
    for word in _words(text):  # what a program reads without being told
        for name in (*_UNNAMED.get(Path(word).name, ()), f"{word}/__main__.py"):
            yield from ((name, path) for path in _files(name, _folders(text, here), ""))


def _imports(text: str, here: Path) -> Mentions:
    lines = "\n".join(line for line in text.splitlines() if "sys.path" in line)
    added = [folder / word for word in _QUOTED.findall(lines) for folder in (Path(), here)]
    for package, names in _IMPORT.findall(text):
        for name in re.findall(r"[\w.]+|\*", names):
            dot = "." if package.strip(".") else ""
            yield from _modules(f"{package}{dot}{name}", here, added)


def _modules(dotted: str, here: Path, added: Sequence[Path] = ()) -> Mentions:
    """The Python files along a dotted name, unless they are installed."""
    parts = dotted.lstrip(".").split(".")
    level = len(dotted) - len(dotted.lstrip("."))
    roots = [here, Path(), *added, *map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    if level:  # a relative import: each dot after the first goes up a folder
        roots = [here / ("../" * (level - 1))]
    for root in dict.fromkeys(roots):
        for depth in range(1, len(parts) + 1):
            stem = "/".join(parts[:depth])
            for name in (f"{stem}.py", f"{stem}/__init__.py"):
                if os.path.isfile(root / name):  # noqa: PTH113
                    yield name, root / name
