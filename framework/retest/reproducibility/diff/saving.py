"""The record of several conditions, with a result folder for each pair."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from retest.io.records import write_record
from retest.results.conditions import ConditionsDiff, pair_folder
from retest.results.record import Record


def record_with_pairs(result: ConditionsDiff) -> Record:
    """Two conditions give the record of their pair alone."""
    if len(result.pairs) == 1:
        return result.pairs[0, 1].to_record()
    record = result.to_record()
    folders = {pair_folder(pair): partial(_write, own) for pair, own in result.records.items()}
    return replace(record, files={**record.files, **folders})


def _write(record: Record, folder: Path) -> None:
    folder.mkdir()
    write_record(folder, record)
