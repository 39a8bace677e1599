"""The names under which `go test` reports the methods of a suite."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.files import Files, folder_of
from heal_check.languages.go.package import function_in
from heal_check.languages.treesitter import field, parts, raw, text_of

_TEST_FUNCTION = rb"(?m)^func (Test\w*)\(\w+ \*testing\.T\) \{(.*\}\s*$|(?s:.*?)^\})"
_DROPS_PREFIX = rb'(?:TrimPrefix|CutPrefix|Replace)\(.*"Test"|\[(?:4|len\(.*\)):\]'


class _Runner(NamedTuple):
    """The test that makes a suite and runs its methods."""

    name: str
    body: bytes


def method_names(path: str, suite: str, method: Node, files: Files) -> tuple[str, str]:
    """The test that runs a method, and the method's name under it."""
    name = text_of(field(method, "name"))
    parameters = field(method, "parameters")
    if parts(parameters) and b"testing.T" not in raw(parameters):
        return "Test", f"{suite}.{name}"  # gocheck has no subtests.
    runner = files.once(("go suite", path, suite), lambda: _runner(path, suite, files))
    if not parts(parameters):
        return runner.name or f"Test{suite}", name  # testify.
    key = ("go suite names", path, suite)
    if not files.once(key, lambda: _keeps_prefix(path, runner.body, files)):
        name = name.removeprefix("Test")
    return runner.name or "Test", name


def _runner(path: str, suite: str, files: Files) -> _Runner:
    made = rb"(?:new\(%s\)|&?\b%s\{)" % (suite.encode(), suite.encode())
    handed_on = rb"\(\w+, " + made
    run_later = made + rb"(?s:.*)(?:suite\.Run|NumMethod)\("
    for source in _sources(path, files):
        if not re.search(made, source):
            continue
        tests = re.findall(_TEST_FUNCTION, source)
        for pattern in (handed_on, run_later):
            for name, body in tests:
                if re.search(pattern, body):
                    return _Runner(name.decode(), body)
    return _Runner("", b"")


def _keeps_prefix(path: str, body: bytes, files: Files) -> bool:
    """Whether subtests are named `TestRead`, and not `Read`.

    That is read off the loop over the methods. One in another package is taken to drop the prefix.
    """
    called = re.findall(rb"(?<![.\w])(\w+)\(\w+, ", body)
    helpers = (
        function_in(source, name.decode()) or b""
        for name in called
        for source in _sources(path, files)
    )
    if b"NumMethod(" not in body:
        body = next((helper for helper in helpers if b"NumMethod(" in helper), b"")
    return bool(body) and not re.search(_DROPS_PREFIX, body)


def _sources(path: str, files: Files) -> Iterator[bytes]:
    """A file's text, and then that of the other test files of its package."""
    yield files.peek(path)
    for other in files.folder(folder_of(path)):
        if other != path and other.endswith("_test.go"):
            yield files.peek(other)
