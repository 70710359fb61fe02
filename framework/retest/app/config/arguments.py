"""The flags of a command line, which are Hydra's, and the words around them."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NoReturn

from retest.errors import InputError

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(
            f"{message}. Options are written key=value. Of Hydra's flags, retest takes -m, --cfg, "
            "--resolve, --package, --info and --config-dir."
        )


def parse(arguments: list[str]) -> Namespace:
    """The flags, with the other `words`, and those `after_dashes`."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--config-dir", "-cd", action="append", type=Path, default=[])
    parser.add_argument("--cfg", "-c", nargs="?", const="job", choices=("job", "hydra", "all"))
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--package", "-p")
    parser.add_argument("--info", "-i", nargs="?", const="all", choices=_INFO)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    own = [f"./{w}" if w.startswith("-") and os.path.lexists(w) else w for w in arguments[:end]]
    flags = parser.parse_intermixed_args(own, Namespace(after_dashes=arguments[end + 1 :]))
    if (flags.resolve or flags.package) and not flags.cfg:
        parser.error("--resolve and --package need --cfg")
    if flags.cfg and flags.info:
        parser.error("give --cfg or --info, not both")
    for folder in flags.config_dir:
        if not folder.is_dir():
            raise InputError(f"--config-dir {folder} is not a folder. Check the path.")
    return flags
