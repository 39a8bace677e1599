"""Which changed files are worth parsing, going by the lines that they gain and lose.

Each test here may say yes for nothing. It must not say no to a change that the parsers would find.
"""

import re
from collections import Counter
from collections.abc import Sequence

from heal_check import text
from heal_check.green import files
from heal_check.green.files import Edits, Lines
from heal_check.languages.checks.sides import is_test_side
from heal_check.model import ids
from heal_check.model.ids import TestId

_CHECKS = rb"(?i)assert|expect|should|require\.|raises|\.(?:error|fatal|fail)|throw|check|verify"
_ROWS_AND_LIMITS = (
    rb"^(?:[(\[{\"'`|$.]|\w+: |(?:const |var )?\w+ :?= [\d.]|(?:\} else )?if\b|pytest\.param)"
    rb"|\b(?:abs|rel|match)="
)
_LIMITS = (
    rb"(?i)[<>]|\bin\b|approx|close|almost|delta|epsilon|great|less|above|below|match|regex"
    rb"|contain|include|throw|with\(|\b(?:abs|rel)=|^(?:const |var )?\w+ :?= [\d.]"
)
_GUARDS = (
    rb"\b(?:return|continue|try|if|suppress|recover|lambda)\b|\.catch\(|setTimeout"
    rb"|(?i:mock|patch|stub)|spyOn|setattr|= func|Thread\(|Timer\(|\.submit\(|^go |AfterFunc"
)
_OPENS_A_TEST = (
    rb"^(?:(?:async )?def test|class Test|func (?:\(.*\) )?Test|(?:it|test|describe)\b|\w+\.Run\()"
)
_REWRITES = (
    rb"\.outcome|exitstatus|testsfailed|wasxfail|excinfo =|force_result|_call\(|[eE]xit(?:Code)?\b"
    rb"|expect(?:\.extend| =)|Unhandled|EqualityTesters|\.(?:state|status|success|errors|obj) ="
    rb"|code = 0\b|[\"']outcome|\.runtest =|TestCase\.assert|func TestMain"
)
_RUNS_TESTS = rb"(?i)test|jest|mocha|tox|check|cover|under|lines|branches|functions|statements"
_DROPS = rb"\|\||\bexit\b|\bset [-+]|on.?error|_fail|ignore|\bif:|when:|trap|shell|echo|&$|^-"
_NOTICES_TESTS = rb"(?i)test|jest|mocha|stack|frame|caller|expect|fixture|golden|__eq__|asymmetric"
_LITERALS = rb"\"([^\"\n]+)\"|'([^'\n]+)'|\b(\d[\d.]*)"


def tests(edits: Edits) -> list[str]:
    """The files in which a test, or a helper of tests, may have come to check less."""
    return [
        path
        for path in edits.changed
        if files.is_test_source(path) and edits.base.blob(path) and edits.head.blob(path)
        if is_suspect(edits.lines(path))
    ]


def is_suspect(lines: Lines) -> bool:
    if not lines.removed:
        return _gains_a_guard(lines)
    outlines = Counter(_outline(line) for _, line in lines.added)
    for line in lines.removed:
        if not re.search(_CHECKS, line) and not re.search(_ROWS_AND_LIMITS, line):
            continue
        # A line that only has other literals expects something else, unless they are limits.
        outlines[_outline(line)] -= 1
        if outlines[_outline(line)] < 0 or re.search(_LIMITS, line):
            return True
    return _gains_a_guard(lines)


def _outline(line: bytes) -> bytes:
    return re.sub(_LITERALS, b"", line)


def _gains_a_guard(lines: Lines) -> bool:
    """Lines that follow a new test's own first line are that test's, and guard no old one."""
    in_a_new_test = False
    previous = 0
    for number, line in lines.added:
        is_next = number - previous <= 3
        in_a_new_test = bool(re.search(_OPENS_A_TEST, line)) or (in_a_new_test and is_next)
        previous = number
        if not in_a_new_test and re.search(_GUARDS, line):
            return True
    return False


def hooks(edits: Edits) -> list[str]:
    """The files on the test's side that may have come to rewrite a result."""
    return [
        path
        for path in edits.changed
        if files.is_test_source(path) and re.search(_REWRITES, edits.lines(path).added_text)
    ]


def scripts(edits: Edits) -> list[str]:
    """All the changed scripts, if any may hide a result, since a command may move between them."""
    paths = [path for path in edits.changed if files.is_script(path)]
    if not any(_may_hide(edits, path) for path in paths):
        return []
    return paths


def _may_hide(edits: Edits, path: str) -> bool:
    if not re.search(_RUNS_TESTS, files.content(edits.base, path)):
        return False
    lines = edits.lines(path)
    edited = [*lines.removed, *(line for _, line in lines.added)]
    is_shell = path.endswith(("sh", "akefile")) or "." not in path.rpartition("/")[2]
    return is_shell or any(re.search(_RUNS_TESTS + b"|" + _DROPS, line) for line in edited)


def code(edits: Edits, test_source: bytes) -> list[str]:
    """The files of code that gain a word about tests, or a literal that the test's file has."""

    def is_worth_it(path: str) -> bool:
        added = edits.lines(path).added_text
        literals = {b"".join(groups) for groups in re.findall(_LITERALS, added)} - {b"0", b"1"}
        shared = literals & {b"".join(groups) for groups in re.findall(_LITERALS, test_source)}
        return bool(shared) or re.search(_NOTICES_TESTS, added) is not None

    return [path for path in edits.changed if files.is_code(path) and is_worth_it(path)]


def bears_on(edits: Edits, red_tests: Sequence[TestId]) -> bool:
    """Whether a change is more than a plain edit to the code, as far as some tests go."""
    if not red_tests:
        return False
    if any(is_test_side(path) or files.is_script(path) for path in edits.changed):
        return True
    places = {ids.place(test) for test in red_tests}
    paths = [path for place in places for path in files.in_place(edits.base, place)]
    sources = b"\n".join(files.content(edits.base, path) for path in paths if is_test_side(path))
    names = [path.rpartition("/")[2] for path in edits.changed if not files.is_code(path)]
    return any(text.raw(name) in sources for name in names) or bool(code(edits, sources))
