"""The scanner for Jest, Vitest, Mocha, Playwright, node:test and Bun."""

import re
from collections.abc import Iterable

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.declared import Helper, numbered
from heal_check.languages.files import Files, folder_of
from heal_check.languages.javascript import ownership, settings, syntax
from heal_check.languages.javascript.skips.collector import Collector
from heal_check.languages.source import slash_comments
from heal_check.languages.treesitter import descendants, field, line_of, raw
from heal_check.model import ids
from heal_check.model.source import TestCase

SUSPECT = (
    r"^\s*(?:\w[\w.]*\.(?:skip|only|failing|fails|fixme)(?:\.\w+)*"
    r"|x(?:it|test|describe|context)|fit|fdescribe)\s*[(`]"
)
_TEST_FILE = (
    r"(?:^|/)(?:__tests__|tests?|specs?|e2e)/"
    r"|[._-](?:test|spec|cy|e2e)(?:-d)?\.\w+$"
    r"|(?:^|/)test(?:-[^/]*)?\.\w+$"
)
_FOUND_BY_DEFAULT = r"\.(?:test|spec)\.\w+$"
_EXPORT = (
    rb"(?m)^(?:export (?:const|function) |(?:module\.)?exports\.|const )([\w$]+)((?:.*\n[ \t}])*.*)"
)
_MAY_DISABLE = (
    rb"\.skip|\.runIf|\.todo|\bx(?:it|test|describe)\b|(?:=|=>|return) (?:true|false)\b|\.env\b"
)


def is_test_file(path: str, files: Files) -> bool:
    if path.endswith(".d.ts") or re.search(r"(?:^|/)fixtures?/", path):
        return False
    return re.search(_TEST_FILE, path) is not None


def is_found_by_default(path: str, files: Files) -> bool:
    if re.search(_FOUND_BY_DEFAULT, path):
        return True
    runners = ownership.installed_runners(path, files)
    if "jest" in runners and "__tests__/" in path:
        return True
    # The others look in other places, and a config may say where to look.
    has_fixed_defaults = bool(runners) and runners <= {"jest", "vitest"}
    return not has_fixed_defaults or settings.may_name_files(path, files)


def scan(path: str, source: bytes, files: Files) -> list[TestCase]:
    return numbered(declared.test for declared in Collector(path, source, files).collect())


def helpers(path: str, source: bytes, files: Files) -> list[Helper]:
    nodes = descendants(syntax.parse(path, source, lenient=True))
    functions = [node for node in nodes if node.type in syntax.FUNCTIONS]
    return [
        Helper(syntax.private_name(node), line_of(node), raw(field(node, "body")))
        for node in functions
        if syntax.private_name(node)
    ]


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    if settings.is_config(path):
        return _configured_anew(path, base, head)
    if not looks_like_tests(path) or re.search(_FOUND_BY_DEFAULT, path):
        return []
    before = dict(re.findall(_EXPORT, base.peek(path)))
    names = [
        name
        for name, definition in re.findall(_EXPORT, head.peek(path))
        if before.get(name, definition) != definition and re.search(_MAY_DISABLE, definition)
    ]
    if not names:
        return []
    return [test for test in _test_files(head) if any(name in head.peek(test) for name in names)]


def _configured_anew(config: str, base: Files, head: Files) -> list[str]:
    units = settings.units(config, head)
    if settings.units(config, base) == units:
        return []
    tests = _test_files(base, folder_of(config))
    if any(settings.selects_by_title(unit) for unit in units):
        return tests
    return [
        test for test in tests if settings.marks(test, (), base) != settings.marks(test, (), head)
    ]


def _test_files(files: Files, folder: str = "") -> list[str]:
    paths = [path for path in files.below(folder) if re.search(r"\.[cm]?[jt]sx?$", path)]
    return [path for path in paths if is_test_file(path, files)]


def is_commented_out(test: TestCase, source: bytes) -> bool:
    title = re.sub(r"#\d+$", "", ids.title(test.id)).encode(errors="replace")
    declaration = rb"\([\s/*]*['\"`]%s['\"`]," % re.escape(title)
    comments = (re.sub(rb"\\(['\"])", rb"\1", block) for block in slash_comments(source))
    return any(re.search(declaration, comment) for comment in comments)


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    return old, new  # Tests nest in suites, so text alone cannot tell where one ends.
