"""The names under which `go test` reports the methods of a suite."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from heal_check.languages.files import Files
from heal_check.languages.go.flow import definition
from heal_check.languages.treesitter import field, parts, raw, text_of

_TEST_FUNCTION = rb"(?m)^func (Test\w*)\(\w+ \*testing\.T\) \{(.*\}\s*$|(?s:.*?)^\})"
_DROPS_PREFIX = rb'(?:TrimPrefix|CutPrefix|Replace)\(.*"Test"|\[(?:4|len\(.*\)):\]'


def method_name(path: str, suite: str, method: Node, project: Files) -> str:
    name, parameters = text_of(field(method, "name")), field(method, "parameters")
    if parts(parameters) and b"testing.T" not in raw(parameters):
        return f"Test::{suite}.{name}"  # gocheck has no subtests.
    runner, body = project.once(("go suite", path, suite), lambda: _runner(path, suite, project))
    if not parts(parameters):
        return f"{runner or f'Test{suite}'}::{name}"
    keeps = project.once(
        ("go suite names", path, suite), lambda: _keeps_prefix(path, body, project)
    )
    return f"{runner or 'Test'}::{name if keeps else name.removeprefix('Test')}"


def _runner(path: str, suite: str, project: Files) -> tuple[str, bytes]:
    """The name and body of the test that makes a suite. One that hands it straight to a runner comes first."""
    made = rb"(?:new\(%s\)|&?\b%s\{)" % (suite.encode(), suite.encode())
    for source in _sources(path, project):
        tests = re.findall(_TEST_FUNCTION, source) if re.search(made, source) else []
        for pattern in (rb"\(\w+, " + made, made + rb"(?s:.*)(?:suite\.Run|NumMethod)\("):
            if found := next((test for test in tests if re.search(pattern, test[1])), None):
                return found[0].decode(), found[1]
    return "", b""


def _keeps_prefix(path: str, body: bytes, project: Files) -> bool:
    """Whether subtests are named `TestRead`, not `Read`. Another package's runner is taken to work like gRPC's."""
    helpers = (
        definition(source, name.decode()) or b""
        for name in re.findall(rb"(?<![.\w])(\w+)\(\w+, ", body)
        for source in _sources(path, project)
    )
    loop = (
        body
        if b"NumMethod(" in body
        else next((helper for helper in helpers if b"NumMethod(" in helper), None)
    )
    return loop is not None and not re.search(_DROPS_PREFIX, loop)


def _sources(path: str, project: Files) -> Iterator[bytes]:
    """A file's text, then that of the other test files of its package."""
    yield project.peek(path)
    others = project.folder(path.rpartition("/")[0])
    yield from (
        project.peek(other) for other in others if other != path and other.endswith("_test.go")
    )
