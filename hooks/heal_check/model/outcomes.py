"""What a runner reports about one test."""

from collections.abc import Mapping
from typing import NamedTuple

from heal_check.model.entries import Result
from heal_check.model.ids import TestId


class Reach(NamedTuple):
    """What a failing test depended on. Paths are relative to the top of the repository."""

    files: frozenset[str] = frozenset()
    """Files of which every part counts: data that it read, and code with no finer report."""
    functions: Mapping[str, frozenset[str]] = {}
    """For each file that was traced, the bare names of the functions that ran.

    The file's code outside any function counts too, since it runs at import.
    """
    folders: frozenset[str] = frozenset()
    """Folders of which every file counts, subfolders aside: packages, and listed folders."""
    missing: frozenset[str] = frozenset()
    """Paths that it looked for in vain."""
    written: frozenset[str] = frozenset()
    """Files that the run itself wrote."""
    refused: frozenset[str] = frozenset()
    """Services on this machine that refused it: a loopback `host:port`, or a socket's path."""
    complete: bool = True
    """False if it may have depended on more, as through a subprocess or a browser."""


class Outcome(NamedTuple):
    test: TestId
    result: Result
    message: str = ""
    signature: str = ""
    seconds: float = 0.0
    broken: bool = False
    """The test never started: its file did not compile or collect, or its suite's set-up failed."""
    session: str = ""
    """Which of a command's runner processes reported it."""
    frame: str = ""
    """The deepest place in the project's own code, as `path:line: statement`."""
    position: tuple[int, ...] = ()
    """How far the test got: the failing line's distance from the start of the test's function."""
    reach: Reach | None = None
    rewritten: bool = False
    """It failed, and a hook of the project's reported something else."""
