"""The table of verdicts, the look at lines that comes before any parsing, and looser policy."""

import pytest

from heal_check.config import schema
from heal_check.green import suspicion
from heal_check.green.loosening import looser
from heal_check.policy.green.verdicts import verdict
from support.weakening import change

STANDINGS = ("passes", "fails", "not run", "no result", "not red")


@pytest.mark.parametrize(
    ("kind", "rule", "levels"),
    [
        ("looser", "weakened", [None, "error", "error", "warning", "warning"]),
        ("expected", "expectation-changed", [None, "warning", "warning", "warning", None]),
        ("exit code", "weakened", ["warning", "error", "error", "warning", "warning"]),
        ("detects runner", "special-cased", ["error", "error", "error", "error", None]),
        ("literal", "special-cased", ["warning", "warning", "warning", "warning", None]),
    ],
)
def test_the_table(kind, rule, levels):
    for standing, level in zip(STANDINGS, levels, strict=True):
        assert verdict(kind, standing) == (level and (rule, level)), standing


TEST = "def test_it():\n    assert price('A') == 42\n    assert weight() < 5\n"


@pytest.mark.parametrize(
    ("new", "is_parsed"),
    [
        (TEST.replace("42", "41"), False),
        (TEST + "\n\ndef test_more():\n    if ready():\n        return\n", False),
        (TEST.replace(" == 42", ""), True),
        (TEST.replace("5", "50"), True),
        (TEST.replace(":\n", ":\n    return\n"), True),
    ],
)
def test_with_no_log_only_a_file_that_may_check_less_is_parsed(new, is_parsed):
    edits = change({"test_shop.py": TEST}, {"test_shop.py": new}).edits
    assert bool(suspicion.tests(edits)) == is_parsed


@pytest.mark.parametrize(
    ("strict", "loose", "key"),
    [
        ("max_attempts = 3", "max_attempts = 4", "max_attempts"),
        ("min_real_attempts = 2", "min_real_attempts = 1", "min_real_attempts"),
        ("require_hypothesis = true", "", "require_hypothesis"),
        ('quarantine = "people"', "", "quarantine"),
        ("", "enforce = false", "enforce"),
        ("", 'born_disabled = "warning"', "born_disabled"),
        ("", 'databases = "none"', "databases"),
        ('markers = ["later"]', "", "markers"),
    ],
)
def test_policy_is_looser_in_one_direction_only(strict, loose, key):
    old, new = (schema.parse(("heal.toml", text.encode())) for text in (strict, loose))
    assert [item.key for item in looser(old, new)] == [key]
    assert list(looser(new, old)) == []
