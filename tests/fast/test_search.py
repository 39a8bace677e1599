"""The searches of `heal why` are right, and stay within their numbers of questions."""

import math
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heal_check.diagnosis.reasoning import hunks
from heal_check.diagnosis.reasoning.search import boundary, fewest

untimed = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


class Counted:
    def __init__(self, answer):
        self.answer = answer
        self.questions = []

    def __call__(self, question):
        self.questions.append(question)
        return self.answer(question)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 100])
def test_one_item_is_found_in_a_logarithmic_number_of_questions(size):
    for culprit in range(size):
        works = Counted(lambda items, culprit=culprit: culprit in items)
        assert fewest(range(size), works) == [culprit]
        assert len(works.questions) <= math.ceil(math.log2(size)) + 1


@untimed
@given(st.sets(st.integers(0, 49), min_size=1, max_size=4))
def test_items_that_work_only_together_are_all_found_in_their_order(needed):
    works = Counted(lambda items: needed <= set(items))
    assert fewest(range(50), works) == sorted(needed)
    assert len(set(map(tuple, works.questions))) == len(works.questions)


@untimed
@given(st.lists(st.sampled_from(["pollutes", "cleans", "neither"]), max_size=30), st.integers(0, 9))
def test_a_test_that_cleans_up_does_not_hide_the_polluter(earlier, trailing):
    roles = [*earlier, "pollutes", *(["neither"] * trailing)]

    def is_polluted(places):
        acting = [roles[place] for place in places if roles[place] != "neither"]
        return acting[-1:] == ["pollutes"]

    [found] = fewest(range(len(roles)), is_polluted)
    assert roles[found] == "pollutes"


@untimed
@given(st.integers(1, 12), st.randoms())
def test_whatever_the_answers_the_result_was_seen_to_work(size, random):
    answers = {tuple(range(size)): True}
    found = fewest(
        range(size), lambda items: answers.setdefault(tuple(items), random.random() < 0.4)
    )
    assert answers[tuple(found)]


@pytest.mark.parametrize("size", [1, 2, 5, 64, 100])
def test_a_boundary_is_found_by_halving(size):
    for first_bad in range(1, size + 1):
        is_good = Counted(lambda item, first_bad=first_bad: item < first_bad)
        assert boundary(range(size + 1), is_good) == (first_bad - 1, first_bad)
        assert len(is_good.questions) <= math.ceil(math.log2(size))


@untimed
@given(st.integers(1, 20), st.sets(st.integers(1, 19)))
def test_only_items_that_cannot_be_judged_lie_inside_a_boundary(first_bad, broken):
    good, bad = boundary(range(21), lambda item: None if item in broken else item < first_bad)
    assert good < first_bad <= bad
    assert set(range(good + 1, bad)) <= broken


FILES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\xff\n", b"d"])).map(b"".join)


@untimed
@given(FILES, FILES)
def test_undoing_every_hunk_gives_the_old_file(old, new):
    assert hunks.undo(old, new, hunks.between(old, new)) == old
    assert hunks.undo(old, new, []) == new


def test_edits_with_only_a_common_line_between_them_are_two_hunks():
    old = "".join(f"def f{number}():\n  try:\n    call({number})\n" for number in range(100))
    new = old.replace("  try:\n    call(50)", "  print()\n  try:\n    call(-1)")
    assert len(hunks.between(old.encode(), new.encode())) == 2
    assert "\n   try:\n-    call(50)\n" in hunks.unified("a.py", old.encode(), new.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a b c d e f g h i j k l ", "x b c d e f y h z j k l m "),
        ("a b c d e f g h ", "b c d e f g "),
        ("a b", "a b c "),
        ("", "a "),
        (None, "a b "),
        ("a ", None),
    ],
)
def test_git_applies_the_diff(tmp_path, old, new):
    def content(words):
        return None if words is None else words.replace(" ", "\n").encode()

    file = tmp_path / "file"
    if old is not None:
        file.write_bytes(content(old))
    diff = hunks.unified("file", content(old), content(new))
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True)
    assert (file.read_bytes() if file.exists() else None) == content(new)
