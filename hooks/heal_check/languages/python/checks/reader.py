"""The `CheckReader` for Python."""

from collections.abc import Iterator

from heal_check.languages.files import Files
from heal_check.languages.python.checks import lowering
from heal_check.languages.python.checks.walk import PythonWalk
from heal_check.model import terms
from heal_check.model.checks import Reading
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import NULL, TRUE, Term

RUNNER_SIGNS = r"PYTEST_\w+|_called_from_test|['\"]_?(?:pytest|py\.test|unittest)['\"]"
CALLER_SIGNS = r"\b(?:_getframe|currentframe|inspect\.stack|extract_stack|format_stack)\b"

_RESULT_FIELDS = ("outcome", "exitstatus", "testsfailed", "wasxfail", "excinfo")
_RUN_A_TEST = ("pytest_runtest_call", "pytest_pyfunc_call")


def lower(path: str, source: bytes) -> Term:
    return lowering.lower_file(source)


def read(test: TestCase, reported: TestId, files: Files) -> Reading:
    return PythonWalk(files).read(test, reported)


def rewrites(module: Term) -> Iterator[Term]:
    for hook in module.walk():
        if hook.kind != "function" or not hook.value.startswith("pytest_"):
            continue
        for block in hook.walk():
            if block.kind == "block":
                yield from (term for term in block.parts if _hides_a_failure(term, hook.value))


def _hides_a_failure(statement: Term, hook: str) -> bool:
    if statement.kind == "assign" and statement.parts[0].kind == "member":
        target, value = statement.parts
        if target.value == "obj":
            return value.kind == "function"  # The test's function is replaced.
        return target.value in _RESULT_FIELDS and _is_good_news(target.value, value)
    if statement.dotted in ("os._exit", "sys.exit"):
        return statement.arguments == [terms.number(0)]
    if hook not in _RUN_A_TEST:
        return False
    if statement.kind == "try":
        handlers = statement.parts[2:]
        return any(all(term.kind != "raise" for term in part.walk()) for part in handlers)
    return statement.kind == "call" and statement.name == "force_result"


def _is_good_news(field: str, value: Term) -> bool:
    """A hook may make a run fail too, which hides nothing."""
    if field == "wasxfail":
        return True
    good = (terms.text("passed"), terms.text("skipped"), terms.number(0), NULL, TRUE)
    return value in good or value.name == "OK"
