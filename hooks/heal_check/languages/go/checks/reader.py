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

RUNNER_SIGNS = r"testing\.Testing\(|Lookup\('test\.|Args.*'\.test|'-test\."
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
        runs = [term for term in function.walk() if term.name == "Run" and term.kind == "call"]
        if runs:
            yield from _wrong_exits(function, runs[0])
        elif not any(_hands_on(term, function) for term in function.walk()):
            yield function  # It runs no test at all.


def _hands_on(call: Term, main: Term) -> bool:
    """Another function may be given `m`, and run the tests."""
    return any(parameter in call.arguments for parameter in main.parts[0].parts)


def _wrong_exits(main: Term, run: Term) -> Iterator[Term]:
    statements = [term for block in main.walk() if block.kind == "block" for term in block.parts]
    codes = [term.arguments for term in statements if term.dotted == "os.Exit"]
    has_run = False
    for term in statements:
        has_run = has_run or term.holds(run)
        is_reset = term.kind == "assign" and term.parts[1] == _SUCCESS and [term.parts[0]] in codes
        is_an_exit = term.dotted == "os.Exit"
        is_dropped = is_an_exit and run in statements and term.argument(0).kind == "name"
        if has_run and (is_reset or is_dropped or (is_an_exit and term.arguments == [_SUCCESS])):
            yield term
