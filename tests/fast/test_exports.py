"""The exports of `heal env`, and the options of a typed command."""

import pytest

from heal_check.install.typed import exports, hand_over

FOLDER = "/home/a b/.local/share/heal-check/typed-0123456789"


@pytest.mark.parametrize(
    "original",
    [
        {"PATH": "/usr/bin"},
        {"PATH": "/usr/bin:", "PYTHONPATH": "src:lib", "NODE_OPTIONS": '--require "a b" --inspect'},
    ],
)
def test_taking_the_exports_out_gives_the_environment_back(original):
    environ = dict(original)
    for _ in range(2):
        exports.add_to(environ, FOLDER)
    assert all(FOLDER in environ[name] for name in exports.VARIABLES.values())
    exports.remove_from(environ)
    assert environ == original


def test_heals_options_are_taken_out_of_a_typed_command():
    words = ["pytest", "--heal-cause", "a b", "-k", "cause", "--heal-other"]
    options, command = hand_over.split_options(words, {"HEAL_HYPOTHESIS": "-1 is wrong"})
    assert options == ["--cause=a b", "--hypothesis=-1 is wrong"]
    assert command == ["pytest", "-k", "cause", "--heal-other"]
