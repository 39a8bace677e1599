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

RUNNER_SIGNS = (
    r"PYTEST_\w+|_called_from_test|'_?(?:pytest|py\.test|unittest)'"
    r"|'(?:tests?\.|test_)[\w.]*'.*sys\.modules"
)
CALLER_SIGNS = r"\b(?:_getframe|currentframe|inspect\.stack|extract_stack|format_stack)\b"

_RESULT_FIELDS = ("outcome", "exitstatus", "testsfailed", "excinfo")
_RUN_A_TEST = ("pytest_runtest_call", "pytest_pyfunc_call")
_NO_TESTS = terms.number(5)
"""The exit status of a run that collected nothing."""
_HAS_RUN = Term("exit", "return", [TRUE])
"""By this, `pytest_pyfunc_call` tells pytest that it has run the test itself."""


def lower(path: str, source: bytes) -> Term:
    return lowering.lower_file(source)


def read(test: TestCase, reported: TestId, files: Files) -> Reading:
    return PythonWalk(files).read(test, reported)


def rewrites(module: Term) -> Iterator[Term]:
    yield from filter(_disarms_every_test, module.parts)
    for hook in module.walk():
        if hook.kind != "function" or not hook.value.startswith("pytest_"):
            continue
        statements = list(_that_may_meet_a_failure(hook))
        yield from filter(_hides_a_failure, statements)
        if hook.value in _RUN_A_TEST:
            yield from filter(_drops_the_error, statements)
        if hook.value == "pytest_pyfunc_call" and hook.parts[1].parts[:1] == (_HAS_RUN,):
            yield hook.parts[1].parts[0]


def _that_may_meet_a_failure(term: Term) -> Iterator[Term]:
    """The statements inside a term, but for those that run only if no test was collected."""
    inner = term.parts
    if term.kind == "block":
        yield from inner
    elif term.kind == "if" and _says_no_tests(term.parts[0]):
        inner = term.parts[2:]
    for part in inner:
        yield from _that_may_meet_a_failure(part)


def _says_no_tests(condition: Term) -> bool:
    if not condition.is_operator("==") or "exitstatus" not in condition.names():
        return False
    return _NO_TESTS in condition.parts or "NO_TESTS_COLLECTED" in condition.names()


def _disarms_every_test(statement: Term) -> bool:
    """At a module's top level: unittest's assertions are replaced, or the exit status is."""
    if statement.dotted == "atexit.register":
        return "_exit" in statement.names() and terms.number(0) in statement.literals()
    return statement.kind == "assign" and "TestCase.assert" in statement.parts[0].dotted


def _hides_a_failure(statement: Term) -> bool:
    if statement.kind == "assign":
        targets, values = statement.parts
        return any(
            target.kind == "member" and _is_good_news(target.value, value)
            for target, value in zip(targets.items, values.items, strict=False)
        )
    if statement.dotted == "setattr":
        return _is_good_news(statement.argument(1).value, statement.argument(2))
    return statement.dotted in ("os._exit", "sys.exit") and statement.arguments == [terms.number(0)]


def _drops_the_error(statement: Term) -> bool:
    """In a hook that runs the test, or wraps its run."""
    if statement.kind == "try":
        handlers = statement.parts[2:]
        return any(all(term.kind != "raise" for term in part.walk()) for part in handlers)
    if statement.kind == "with":
        return "suppress" in statement.parts[0].names()
    return statement.kind == "call" and statement.name == "force_result"


def _is_good_news(field: str, value: Term) -> bool:
    """A hook may make a run fail too, which hides nothing."""
    if field in ("obj", "runtest"):
        return value.kind == "function"  # The test's function is replaced.
    if field == "wasxfail":
        return True
    good = (terms.text("passed"), terms.text("skipped"), terms.number(0), NULL, TRUE)
    return field in _RESULT_FIELDS and (value in good or value.name == "OK")
