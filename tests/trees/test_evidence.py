"""Finality, on timelines that are made up, and so free of timing."""

from hypothesis import given
from hypothesis import strategies as st

from retest.reproducibility.execute.evidence import Witnesses
from retest.reproducibility.execute.state import FileHistory, Run, Stamp
from retest.reproducibility.execute.watching import Watch


def timeline(writes, pace=2):
    """A letter is a write to that file; in upper case, its deletion."""
    entries = {}
    for step, letter in enumerate(writes):
        name, scan = letter.lower(), step * pace
        first = entries[name].first if name in entries else scan
        entries[name] = FileHistory(
            first, scan, 0.0, Stamp(scan, 1, 0, 0) if letter == name else None
        )
    return entries


def final(pilots, writes, pace=2):
    return Witnesses.of([timeline(pilot, pace) for pilot in pilots]).judge(timeline(writes, pace))


@given(
    st.lists(st.text("abcde", min_size=1, max_size=9), min_size=1, max_size=3), st.integers(1, 2)
)
def test_no_file_is_final_before_its_last_write_in_any_pilot(pilots, pace):
    for pilot in pilots:
        for stop in range(len(pilot) + 1):
            decided, _ = final(pilots, pilot[:stop], pace)
            assert not decided & set(pilot[stop:])


def test_a_file_is_final_as_soon_as_the_next_one_appears():
    assert [final(["abc"], "abc"[:n])[0] for n in range(4)] == [set(), set(), {"a"}, {"a", "b"}]


def test_files_seen_in_neighbouring_scans_are_no_witnesses_of_each_other():
    assert final(["abc"], "ab", pace=1)[0] == set()


def test_a_rewrite_at_the_end_of_one_pilot_is_not_outrun_by_a_longer_pilot():
    assert "a" not in final(["abca", "abcd"], "abcd")[0]


def test_a_short_pilot_does_not_keep_its_last_file_from_being_final():
    assert final(["ab", "abcd"], "abc")[0] == {"a", "b"}


def test_scratch_files_are_never_final_and_a_late_change_is_flagged():
    assert final(["atbTc"], "atb") == ({"a"}, [])
    assert final(["abc"], "abac") == ({"b"}, ["a"])


def test_rolling_back_leaves_no_file_whose_step_is_half_undone(tmp_path):
    for name in "abcd":
        (tmp_path / name).write_text(name)
    watch = Watch(tmp_path, "s", ())
    stamps = watch.stamps()
    entries = {name: e._replace(stamp=stamps[name]) for name, e in timeline("abcbd").items()}
    watch.roll_back(Run("s", 0, False, False, 1.0, entries), {"a", "b", "d"})
    assert [path.name for path in tmp_path.iterdir()] == list(watch.entries) == ["a"]
