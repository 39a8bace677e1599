"""Test runners: recognising their commands, getting per-test results out of them, and supervising their processes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Protocol

from heal_check.model.ids import TestId

RUNNERS = {
    "pytest": "heal_check.runners.pytest",
    "jest": "heal_check.runners.jest",
    "vitest": "heal_check.runners.vitest",
    "go": "heal_check.runners.go",
    "mocha": "heal_check.runners.mocha",
    "playwright": "heal_check.runners.playwright",
}


class Runner(Protocol):
    PROGRAMS: Sequence[Sequence[str]]
    """The words that start it."""
    SUFFIXES: tuple[str, ...]
    """How the names of its test files end."""
    FLAGS: Flags

    def single(self, test: TestId, path: str) -> list[str]:
        """The arguments that select one test, whose file or package is at `path` from the working folder."""

    def detect(self, root: str, place: str) -> tuple[list[str], str] | None:
        """A launcher, and the folder to run it in, if this runner serves that file or package."""


class Flags:
    """A runner's options by meaning. A name that ends in `=` takes a value. Any other option may change results."""

    def __init__(
        self, *, display: str, selection: str, idle: str, other: str = "", bundled: bool = False
    ) -> None:
        groups = {"display": display, "selection": selection, "idle": idle, "other": other}
        self.meaning = {
            flag.rstrip("="): kind for kind, flags in groups.items() for flag in flags.split()
        }
        """`idle` options make the runner do something else than run tests."""
        self.valued = {
            flag[:-1] for flags in groups.values() for flag in flags.split() if flag.endswith("=")
        }
        self.bundled = bundled
        """Whether `-xvv` means `-x -v -v`."""


def runner(name: str) -> Runner:
    __import__(RUNNERS[name])
    module: Runner = sys.modules[RUNNERS[name]]
    return module
