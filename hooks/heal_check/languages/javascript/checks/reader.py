"""The `CheckReader` for JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from heal_check.languages.files import Files
from heal_check.languages.javascript.checks import lowering
from heal_check.languages.javascript.checks.walk import JavaScriptWalk
from heal_check.model import terms
from heal_check.model.checks import Reading
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import TRUE, Term

RUNNER_SIGNS = (
    r"JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT|TEST_WORKER_INDEX|__vitest_\w+"
    r"|\b(?:NODE_ENV|MODE|npm_lifecycle_event) [!=]= 'test'"
    r"|'test' [!=]= \S*\b(?:NODE_ENV|MODE)\b"
    r"|typeof\((?:global\w*\.)?(?:jest|vi|expect|describe|it)\)|\bglobal\w*\.(?:jest|expect|it)\b"
    r"|'(?:jest|vitest|mocha)' in .*argv|argv.*'(?:jest|vitest|mocha)'"
)
CALLER_SIGNS = r"Error\([^()]*\)\.stack|\.stack\b.*\bError\(|callee\.caller"

_BUILT_IN_MATCHERS = r"to(?:Be|Equal|StrictEqual|Throw|Match\w*|Contain|BeCloseTo|HaveLength)"
_ZERO = terms.number(0)
_SETTINGS = {"testFailureExitCode": _ZERO, "dangerouslyIgnoreUnhandledErrors": TRUE}


def lower(path: str, source: bytes) -> Term:
    return lowering.lower_file(path, source)


def read(test: TestCase, reported: TestId, files: Files) -> Reading:
    return JavaScriptWalk(files).read(test, reported)


def rewrites(module: Term) -> Iterator[Term]:
    """The innermost statement around each such term, since only statements know their lines."""
    for block in module.walk():
        if block.kind == "block":
            yield from (statement for statement in block.parts if _holds_one(statement))


def _holds_one(term: Term) -> bool:
    if term.kind == "block":
        return False
    return _hides_a_failure(term) or any(map(_holds_one, term.parts))


def _hides_a_failure(term: Term) -> bool:
    if term.kind == "pair":
        return _SETTINGS.get(term.parts[0].value) == term.parts[1]
    if term.kind == "assign" and term.parts[0].kind == "member":
        return _is_good_news(*term.parts)
    if term.dotted == "expect.extend" and term.arguments:
        return any(re.fullmatch(_BUILT_IN_MATCHERS, key.value) for key in term.arguments[0].entries)
    if term.name == "addEqualityTesters":
        return Term("exit", "return", [TRUE]) in term.walk()
    return term.dotted in ("process.exit", "process.reallyExit") and term.arguments == [_ZERO]


def _is_good_news(target: Term, value: Term) -> bool:
    if target.dotted in ("global.expect", "globalThis.expect"):
        return value.kind == "function"
    if target.value in ("exitCode", "numFailedTests"):
        return value == _ZERO
    is_result = not {"result", "results", "currentTest", "test"}.isdisjoint(target.names())
    if target.value in ("state", "status"):
        return is_result and value in (terms.text("pass"), terms.text("passed"))
    return target.dotted in ("results.success", "event.test.errors")
