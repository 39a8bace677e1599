"""The scanner for pytest and unittest."""

import ast
import re
from collections.abc import Iterable

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.declared import Helper
from heal_check.languages.files import Files, folder_of, name_of
from heal_check.languages.python import settings, syntax
from heal_check.languages.python.module import Module, mentions_skipping
from heal_check.languages.python.names import CONFTEST, PYTEST_CONFIGS
from heal_check.languages.python.skips import conftest_hooks
from heal_check.languages.python.skips.collector import Collector
from heal_check.languages.python.skips.fixtures import fixtures_in
from heal_check.languages.python.skips.set_up import SET_UP
from heal_check.languages.trimming import trim_shared
from heal_check.model import ids
from heal_check.model.source import TestCase

SUSPECT = (
    r"(?:mark\.|@|pytest\.|unittest\.)(?:skip|xfail|expectedFailure)\b|skipTest|SkipTest|__test__|"
    r"skipif\(\s*(?:True|reason|.*\bCI\b)"
)
# One function with its decorators, and nothing after it. A line at the margin, which could open or
# close a string around it, disqualifies it.
_WHOLE_TEST = (
    rb"\A(?:@[^\n]*\n(?:[ \t)\]][^\n]*\n)*)*"
    rb"(?:async )?def (test\w*)\([^\n]*\n(?:(?:[ \t)][^\n]*|\r?)\n)*\Z"
)
_CALLED_BY_RUNNERS = (
    *SET_UP,
    "tearDown",
    "teardown",
    "asyncTearDown",
    "runTest",
    "pytest_",
)
_LIST = rb"(?m)^(\w+) = [\[({]([^\[\](){}]*)[\])}]"
_FLAG = rb"(?m)^(\w+)(?:: *\w+)? = (.*)|^def (\w+)\(\).*:\s+return (.*)"


def is_test_file(path: str, files: Files) -> bool:
    """Any module in a folder of tests counts, since other files may inherit tests from it."""
    *folders, name = path.split("/")
    if ("test" in folders or "tests" in folders) and name not in (CONFTEST, "__init__.py"):
        return True
    return settings.is_named_as_tests(path, files)


def is_found_by_default(path: str, files: Files) -> bool:
    configured = settings.settings_for(path, files)
    if not configured.recurses_to(path):
        return False
    name = name_of(path)
    if name.endswith("_tests.py") and not name.startswith("test"):
        # Such a file is read as tests, but no runner looks for it unless it is told to.
        return configured.matches("python_files", name)
    return settings.is_named_as_tests(path, files)


def scan(path: str, source: bytes, files: Files) -> list[TestCase]:
    return Collector(Module(path, source, files)).collect()


def helpers(path: str, source: bytes, files: Files) -> list[Helper]:
    module = Module(path, source, files)
    functions = [node for node in module.tree.body if isinstance(node, syntax.Function)]
    for node in module.tree.body:
        if isinstance(node, ast.ClassDef):
            functions += [item for item in node.body if isinstance(item, syntax.Function)]
    idle = [node for node in functions if not _may_be_called(module, node)]
    # No runner looks for a test inside a function.
    nested = [node for outer in functions for node in outer.body]
    for node in nested:
        if isinstance(node, syntax.Function) and node.name.startswith("test"):
            idle.append(node)
    return [Helper(node.name, node.lineno, module.body_of(node)) for node in idle]


def _may_be_called(module: Module, function: syntax.Function) -> bool:
    """Whether a runner, or Python itself, may call a function that nothing names."""
    name = function.name
    if name.startswith("test"):
        fixture = fixtures_in(module, [function]).get(name)
        return fixture is None or fixture.autouse
    if name.startswith(_CALLED_BY_RUNNERS) or re.fullmatch(r"__\w+__", name):
        return True
    is_collected = settings.settings_for(module.path, module.files).matches(
        "python_functions", name
    )
    return is_collected or _is_registered(module, function)


def _is_registered(module: Module, function: syntax.Function) -> bool:
    """Whether a decorator may hand the function to something that calls it, as `fixture` does."""
    names = [module.dotted(syntax.callee(decorator)) for decorator in function.decorator_list]
    return any(not re.search(r"\bmark\.|\bpatch\b|^unittest\.", name) for name in names)


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    name = name_of(path)
    if name in PYTEST_CONFIGS:
        if _selection(path, base) == _selection(path, head):
            return []
        return _test_files(base, folder_of(path))
    if not looks_like_tests(path):
        return []
    old = base.peek(path)
    new = head.peek(path)
    if name == CONFTEST and conftest_hooks.may_disable(new) and _logic(old) != _logic(new):
        return _test_files(base, folder_of(path))
    if (name.startswith("test_") or name.endswith("_test.py")) and b"def test" in new:
        return []
    words = _changed_flags(old, new)
    if name != CONFTEST and mentions_skipping(new) and _logic(old) != _logic(new):
        imported_as = name_of(folder_of(path)) if name == "__init__.py" else name[: -len(".py")]
        words.append(imported_as.encode(errors="replace"))
    lists = _changed_lists(old, new)
    if not words and not lists:
        return []

    def may_change(source: bytes) -> bool:
        return _mentions(source, words) or (_mentions(source, lists) and mentions_skipping(source))

    return [other for other in _test_files(head) if may_change(head.peek(other))]


def _selection(config: str, files: Files) -> object:
    return (settings.read(config, files) or settings.Settings()).values


def _test_files(files: Files, folder: str = "") -> list[str]:
    paths = files.below(folder)
    return [path for path in paths if path.endswith(".py") and is_test_file(path, files)]


def _mentions(source: bytes, words: list[bytes]) -> bool:
    return any(word in source for word in words)


def _logic(source: bytes) -> set[bytes]:
    """The top-level statements of a helper file that could disable a test, with its constants."""
    chunks = re.split(rb"\n(?=[^\s)\]}])(?<!\)\n)", source)
    return {
        chunk.strip()
        for chunk in chunks
        if conftest_hooks.may_disable(chunk) or re.match(rb"[A-Z_]+ = |if ", chunk)
    }


def _changed_flags(old: bytes, new: bytes) -> list[bytes]:
    """The constants and one-line functions that existed, and may now decide a condition."""
    before = _flags(old)
    return [
        name
        for name, value in _flags(new).items()
        if before.get(name, value) != value
        and re.search(rb"^(?:True|False|[01])\b|environ|getenv", value)
    ]


def _changed_lists(old: bytes, new: bytes) -> list[bytes]:
    """The lists of literals that existed, and may now name other cases to skip."""
    before = dict(re.findall(_LIST, old))
    return [name for name, items in re.findall(_LIST, new) if before.get(name, items) != items]


def _flags(source: bytes) -> dict[bytes, bytes]:
    found = re.findall(_FLAG, source)
    return {constant or function: value or result for constant, value, function, result in found}


def is_commented_out(test: TestCase, source: bytes) -> bool:
    name = re.escape(ids.title(test.case_of or test.id)).encode()
    definition = rb"[ \t]*(?:async )?def %s\(" % name
    if re.search(rb"(?m)^[ \t]*#+" + definition, source):
        return True
    strings = (match[0] for match in re.finditer(rb"(?s)(\"\"\"|''').*?\1", source))
    return any(re.search(definition, string) for string in strings)


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    return trim_shared(
        old,
        new,
        split=rb"\n\r?\n\r?\n(?=@|def |async def |class )",
        test=_WHOLE_TEST,
        risky=rb"skip|Skip|xfail|expectedFailure|pytestmark|__test__|\ndel ",
    )
