"""Matching the files of different subjects, whose names may hold the subject's ID."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, combinations

from retest.data.comparing import plain_name
from retest.errors import InputError

SUBJECT = "{subject}"
_MOST_MENTIONS = 5


def templates(names: Mapping[str, Collection[str]]) -> dict[str, dict[str, str]]:
    """For each subject, its file names with `{subject}` in place of its ID.

    What looks like an ID may not be one: subject '1' has 'run_1.txt', but so has subject '2'.
    So the fewest mentions are replaced that give a name which another subject has too. In a
    name that no other subject has, the mentions that are whole words are replaced.
    """
    holders = Counter(chain.from_iterable(names.values()))
    found = {subject: dict(zip(own, own, strict=True)) for subject, own in names.items()}
    doubtful = {
        (subject, name): _readings(name, subject)
        for subject, own in names.items()
        for name in own
        if subject in name and holders[name] == 1
    }
    support = Counter(chain.from_iterable(readings for readings, _ in doubtful.values()))
    for (subject, name), (readings, by_words) in doubtful.items():
        shared = [reading for reading in readings if support[reading] > 1]
        found[subject][name] = shared[0] if shared else by_words
    for subject, own in found.items():
        if len(set(own.values())) < len(own):
            clash = Counter(own.values()).most_common(1)[0][0]
            raise InputError(
                f"Subject '{subject}' has a file whose name holds the text '{SUBJECT}', so two "
                f"files would share the row '{clash}'. Rename one."
            )
    return found


def row_labels(folders: Collection[Collection[str]]) -> dict[str, str]:
    """The row of each template. Gzipped and plain share one, unless a folder holds both."""
    labels = {template: template for template in chain.from_iterable(folders)}
    spellings = defaultdict(list)
    for template in labels:
        if (plain := plain_name(template)) != template and plain in labels:
            spellings[plain].append(template)
    merged = {other: plain for plain, group in spellings.items() for other in (plain, *group)}
    twice: set[str] = set()
    for folder in folders if merged else ():
        uses = Counter(merged[template] for template in folder if template in merged)
        twice.update(row for row, number in uses.items() if number > 1)
    return labels | {template: row for template, row in merged.items() if row not in twice}


def _readings(name: str, subject: str) -> tuple[Sequence[str], str]:
    """The name with each choice of mentions replaced, fewest first; and with the whole words."""
    head, _, tail = name.partition(subject)
    if subject not in tail and not (head[-1:].isalnum() or tail[:1].isalnum()):
        usual = head + SUBJECT + tail  # most names: one mention, as a word
        return (usual,), usual
    # Part of a longer number is no mention.
    before = r"(?<!\d)" if subject[0].isdigit() else ""
    after = r"(?!\d)" if subject[-1].isdigit() else ""
    spans = [match.span() for match in re.finditer(before + re.escape(subject) + after, name)]
    words = [(i, j) for i, j in spans if not (name[i - 1 : i].isalnum() or name[j:][:1].isalnum())]

    def replaced(chosen: Sequence[tuple[int, int]]) -> str:
        text = name
        for start, end in reversed(chosen):
            text = text[:start] + SUBJECT + text[end:]
        return text

    if len(spans) > _MOST_MENTIONS:
        return [replaced(words)], replaced(words)
    choices = (combinations(spans, number) for number in range(1, len(spans) + 1))
    return [replaced(chosen) for chosen in chain.from_iterable(choices)], replaced(words)
