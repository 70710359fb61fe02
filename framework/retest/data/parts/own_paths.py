"""Hiding the path of each tree, wherever a file spells it out."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

_HIDDEN = b"{root}"
_START = rb"(?:(?<![\w./+~-])|(?<=file://))"
_END = rb"(?![\w+~\x80-\xff-]|\.\w)"
_ABSOLUTE = re.compile(rb"/(?:(?<![\w./+~}-]/)|(?<=file:///))[\w.+-]+(?:/[\w.+-]+){2,40}")
_LONGEST = 4096


class OwnPaths:
    """Finds each root by its whole path, or by the last parts of it.

    A bare name such as 'a' could be any word, so it counts only before something in its folder.
    """

    def __init__(self, roots: Iterable[Path]) -> None:
        self._folders: dict[bytes, list[Path]] = {}
        patterns: dict[bytes, bytes] = {}
        self._clues: set[bytes] = set()
        for root in roots:
            if not root.name:
                continue
            for spelling in {os.fsencode(root), os.fsencode(root.as_posix())}:
                deep = len(root.parts) > 3  # too long to be the end of another path by chance
                patterns[spelling] = (b"" if deep else _START) + re.escape(spelling) + _END
                self._clues.add(spelling[-len(os.fsencode(root.name)) - 1 :])
            for start in range(1, len(root.parts) - 1):
                tail = os.fsencode("/".join(root.parts[start:]))
                if re.search(rb"[A-Za-z]{2}", tail):
                    patterns[tail] = _START + rb"(?:\.\.?/)*" + re.escape(tail) + _END
            self._folders.setdefault(name := os.fsencode(root.name), []).append(root)
            self._clues.add(name + b"/")
        names = b"|".join(map(re.escape, self._folders))
        bare = _START + rb"(?:\.\.?/)*(?P<name>%s)(?=/(?P<inside>[\w.+-]{2,200}))" % names
        ordered = [patterns[spelling] for spelling in sorted(patterns, key=len, reverse=True)]
        self._pattern = re.compile(b"|".join([*ordered, bare]))

    def hide(self, text: bytes) -> bytes:
        for clue in self._clues:
            if clue in text:
                text = self._pattern.sub(self._replace, text)
                break
        return _ABSOLUTE.sub(self._replace_former, text) if self._clues else text

    def hide_in_name(self, name: str) -> str:
        return self.hide(name.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def hide_each(self, lines: Iterable[bytes]) -> Iterable[bytes]:
        if not self._clues:
            return lines
        return (self.hide(line) if _SLASH in line else line for line in lines)

    def hide_across(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """As `hide`, where a path may lie across two chunks."""
        rest = b""
        for chunk in chunks:
            text = rest + chunk
            start = max(len(text) - _LONGEST, 0)
            end = max(text.rfind(b"\n", start), text.rfind(b"\0", start)) + 1 or start
            yield self.hide(text[:end])
            rest = text[end:]
        yield self.hide(rest)

    def _replace(self, found: re.Match[bytes]) -> bytes:
        if not found["name"]:
            return _HIDDEN
        inside = found["inside"].decode()
        there = any((root / inside).exists() for root in self._folders[found["name"]])
        return _HIDDEN if there and re.search("[A-Za-z]", inside) else found[0]

    def _replace_former(self, found: re.Match[bytes]) -> bytes:
        """A tree that was moved names its old place: a path that ends as one of its files does."""
        names = found[0].decode().split("/")
        for start in range(2, len(names)):
            inside = "/".join(names[start:])
            for name, roots in self._folders.items():
                is_telling = "/" in inside or name == names[start - 1].encode()
                if is_telling and ".." not in names and any(_holds(r, inside) for r in roots):
                    return b"%s/%s" % (_HIDDEN, inside.encode())
        return found[0]


def _holds(root: Path, name: str) -> bool:
    return os.path.isfile(f"{root}/{name}")  # noqa: PTH113  (a name that is too long is no error)


_SLASH = ord("/") if os.sep == "/" else b""


def own_paths(roots: tuple[str, ...]) -> OwnPaths:
    return _cached(tuple(os.path.abspath(root) for root in roots))  # noqa: PTH100  (keeps links)


@lru_cache(16)
def _cached(roots: tuple[str, ...]) -> OwnPaths:
    return OwnPaths({path for root in roots for path in (Path(root), Path(root).resolve())})
