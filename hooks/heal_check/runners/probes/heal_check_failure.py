"""Describes where a Python test failed."""

from __future__ import annotations

import ast
import functools
import traceback
import warnings
from types import TracebackType
from typing import Any, NamedTuple

from heal_check_watch import Watcher

_MAX_FRAMES = 20
_open = open  # Tests may fake the file system.


class Frame(NamedTuple):
    path: str
    file: str
    """From the top of the repository."""
    line: int
    function: str
    distance: int
    """How many lines below the start of its function."""


def project_frames(trace: TracebackType | None, watcher: Watcher) -> list[Frame]:
    """The outermost first."""
    frames = []
    for frame, line in traceback.walk_tb(trace):
        code = frame.f_code
        file = watcher.relative(code.co_filename)
        if file is not None and line and not code.co_filename.startswith("<"):
            distance = line - code.co_firstlineno
            frames.append(Frame(code.co_filename, file, line, code.co_name, distance))
    return frames


def place(frames: list[Frame], test_function: str | None) -> dict[str, Any]:
    """The fields of a result that say where it failed, and how far into the test that was."""
    if not frames:
        return {}
    last = frames[-1]
    fields: dict[str, Any] = {"frame": f"{last.file}:{last.line}", "where": [last.path, last.line]}
    own = next((frame for frame in frames if frame.function == test_function), None)
    if own is not None:
        # Helpers beside the test count too. Lines of the code under test move with each edit.
        below = frames[frames.index(own) :]
        fields["position"] = [frame.distance for frame in below if frame.file == own.file][:5]
    return fields


def simple_statement(frame: Frame) -> str | None:
    """The whole statement at a frame's line, unless that is the head of a block."""
    return _simple_statements(frame.path).get(frame.line)


@functools.lru_cache(maxsize=20)
def _simple_statements(path: str) -> dict[int, str]:
    """By each of their lines. Thousands of tests may fail, so a file is parsed only once."""
    try:
        with _open(path, "rb") as file:
            source = file.read()
        with warnings.catch_warnings():  # The import has shown them already.
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return {}
    lines = [line.decode(errors="replace") for line in source.splitlines()]
    found = {}
    for node in ast.walk(tree):
        is_block = hasattr(node, "body") or hasattr(node, "cases")
        if isinstance(node, ast.stmt) and not is_block:
            numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            statement = "\n".join(lines[number - 1] for number in numbers)
            found.update(dict.fromkeys(numbers, statement))
    return found


def formatted(frames: list[Frame], error: str) -> str:
    places = [(frame.path, frame.line, frame.function, None) for frame in frames[-_MAX_FRAMES:]]
    return "".join(traceback.format_list(places)) + error[:5000]
