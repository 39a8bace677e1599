"""The `CheckReader` for Go."""

from collections.abc import Iterator

from heal_check.languages.files import Files
from heal_check.languages.go.checks import lowering
from heal_check.languages.go.checks.walk import GoWalk
from heal_check.model import terms
from heal_check.model.checks import Reading
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import Term

RUNNER_SIGNS = r"testing\.Testing\(|Lookup\('test\.|Args.*'(?:\.test|-test\.)"
CALLER_SIGNS = r"runtime\.(?:Callers?|Stack)\(|debug\.Stack\("

_SUCCESS = terms.number(0)


def lower(path: str, source: bytes) -> Term:
    return lowering.lower_file(source)


def read(test: TestCase, reported: TestId, files: Files) -> Reading:
    return GoWalk(files).read(test, reported)


def rewrites(module: Term) -> Iterator[Term]:
    """A TestMain that returns passes the result on. One that exits must give it itself."""
    for function in module.parts:
        if function.kind != "function" or function.value != "TestMain":
            continue
        codes = [term.arguments for term in function.walk() if term.dotted == "os.Exit"]
        has_run = False
        for term in function.walk():
            has_run = has_run or term.name == "Run"
            exits_well = term.dotted == "os.Exit" and term.arguments == [_SUCCESS]
            is_reset = term.kind == "assign" and term.parts[1] == _SUCCESS
            if has_run and (exits_well or (is_reset and [term.parts[0]] in codes)):
                yield term
