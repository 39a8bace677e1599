"""The index of open streaks is a cache, so it must never give a part of what was saved."""

from heal_check.ledger import index
from heal_check.model.streak import Streak

FAILURE = {"kind": "attempt", "result": "failed", "alone": False, "attempt": 0}


def saved(path, entry=FAILURE, count=1200):
    streaks = tuple(Streak(f"test_{number}", [entry], []) for number in range(count))
    whole = index.Index((10, b"edges"), (10, 99), streaks)
    index.save(str(path), 24, whole)
    return whole


def test_more_streaks_than_one_batch_come_back_whole(tmp_path):
    whole = saved(tmp_path / "index")
    assert index.load(str(tmp_path / "index"), 24) == whole


def test_only_the_fields_that_say_nothing_are_left_out(tmp_path):
    saved(tmp_path / "index", FAILURE | {"cause": None, "cut": False, "exact": True}, count=1)
    (streak,) = index.load(str(tmp_path / "index"), 24).streaks
    assert streak.entries == [FAILURE | {"exact": True}]


def test_one_that_is_cut_short_or_for_other_hours_is_a_miss(tmp_path):
    path = tmp_path / "index"
    saved(path)
    assert index.load(str(path), 48) == index.Index()
    content = path.read_bytes()
    for length in (0, 3, 20, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        assert index.load(str(path), 24) == index.Index()
