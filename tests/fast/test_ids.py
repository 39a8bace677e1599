"""Test ids, and what a streak is about."""

import pytest

from heal_check.model import ids
from heal_check.model.streak import Streak


@pytest.mark.parametrize(
    ("test", "function", "label"),
    [
        ("t/test_a.py::TestA::test_b[a::b [c]]", "t/test_a.py::TestA::test_b", "a::b [c]"),
        ("app/[id]/test_a.py::test_b", "app/[id]/test_a.py::test_b", None),
        ("app/[id]/test_a.py::test_b[1]", "app/[id]/test_a.py::test_b", "1"),
        ("app/[id]", "app/[id]", None),
    ],
)
def test_a_label_is_told_from_brackets_in_a_path(test, function, label):
    assert (ids.function(test), ids.label(test)) == (function, label)


@pytest.mark.parametrize(
    ("declared", "reported", "expected"),
    [
        ("a.py::test_b", "a.py::test_b[1]", True),
        ("a.py::test_b", "a.py::test_b_more", False),
        ("shop::TestTotal", "shop::TestTotal::one_item", True),
        ("a.js::adds %i to $total", "a.js::adds 1 to 2", True),
        ("a.js::adds %i to $total", "b.js::adds 1 to 2", False),
    ],
)
def test_what_a_declaration_covers(declared, reported, expected):
    assert ids.covers(declared, reported) == expected


@pytest.mark.parametrize(
    ("name", "subject"),
    [("pytest a.py::test_b", "command"), ("a.py::test_b", "test"), ("a.py", "file")],
)
def test_an_older_log_does_not_make_a_test_of_a_command(name, subject):
    failure = {"kind": "attempt", "result": "failed", "argv": ["pytest", "a.py::test_b"]}
    assert Streak(name, [failure], []).subject == subject
