"""When a last message counts as telling of a failing test, and what makes a run the same."""

import pytest

from heal_check.agents import registry
from heal_check.agents.unreported import is_mentioned
from heal_check.model.streak import Streak

LOGIN = "tests/test_login.py::TestSession::test_expired[admin]"


@pytest.mark.parametrize(
    ("test", "subject", "words", "expected"),
    [
        (LOGIN, "test", "`test_expired` still fails.", True),
        (LOGIN, "test", "Two tests in test_login.py are failing.", True),
        (LOGIN, "test", "TestSession is red.", True),
        (LOGIN, "test", "All tests pass.", False),
        (LOGIN, "test", "test_expired_token fails.", False),
        (LOGIN, "test", "I edited test_login.py, and there are no failures.", False),
        ("cart::TestTotal::one_item", "test", "The case 'one item' is left.", True),
        ("tests/test_a.py", "file", "test_a.py fails to import.", True),
        ("make check", "command", "The build still fails.", True),
        ("make check", "command", "Done: 12 passed, 0 failed.", False),
    ],
)
def test_a_mention(test, subject, words, expected):
    streak = Streak(test, [{"kind": "attempt", "subject": subject}], [])
    assert is_mentioned(streak, words) == expected


def test_a_sandboxs_login_is_volatile_only_inside_it():
    environ = {"HTTP_PROXY": "http://srt.abc123:secret@localhost:1"}
    assert not registry.is_volatile("HTTP_PROXY", environ)
    assert registry.is_volatile("HTTP_PROXY", environ | {"SANDBOX_RUNTIME": "1"})


def test_leaving_a_sandbox_is_a_change():
    assert not registry.is_volatile("CODEX_SANDBOX", {})


def test_an_agents_helper_folder_is_no_part_of_the_path():
    assert registry.without_helpers("/tmp/codex-arg0Xy1:/usr/bin") == "/usr/bin"
