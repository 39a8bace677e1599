"""The scanner for `cargo test` and nextest."""

import re
from collections.abc import Iterable

from heal_check.languages.declared import Helper, numbered
from heal_check.languages.files import Files, folder_of, name_of
from heal_check.languages.rust import attributes, crate, syntax
from heal_check.languages.rust.collector import Collector
from heal_check.languages.source import slash_comments
from heal_check.languages.treesitter import line_of, raw
from heal_check.languages.unparsed import Unparsed
from heal_check.model import ids
from heal_check.model.source import TestCase

SUSPECT = r"^\s*#\[(?:ignore\b|cfg\((?:any\(\)|false|FALSE)\))"
_HAS_TESTS = rb"(?:#\[|\), )%s\b" % attributes.TEST_ATTRIBUTE.encode()


def is_test_file(path: str, files: Files) -> bool:
    """Tests may be in any file, so only its content tells."""
    if "vendor" in path.split("/"):
        return False  # cargo builds what is vendored, and never tests it.
    if _is_only_for_tests(path):
        return True
    return files.once(("rust tests", path), lambda: _has_tests(files.peek(path)))


def _has_tests(source: bytes) -> bool:
    return b"test" in source and re.search(_HAS_TESTS, source) is not None


def _is_only_for_tests(path: str) -> bool:
    return "tests" in path.removesuffix(".rs").split("/")


def is_found_by_default(path: str, files: Files) -> bool:
    return True  # A file that no crate takes in has a mark that says so.


def scan(path: str, source: bytes, files: Files) -> list[TestCase]:
    if not _has_tests(source):
        return []
    functions = Collector(path, source, files).collect()
    return numbered(function.test for function in functions if function.test)


def helpers(path: str, source: bytes, files: Files) -> list[Helper]:
    return [
        Helper(item.name, line_of(item.body), raw(item.body))
        for item, test in Collector(path, source, files).collect()
        if item.body and not test and item.name != "main" and not _is_registered(item)
    ]


def _is_registered(function: syntax.Item) -> bool:
    """Whether an attribute may hand a function to something that calls it, as `bench` does."""
    harmless = ("allow", "expect", "cfg(", "ignore", "should_panic")
    return any(not attribute.text.startswith(harmless) for attribute in function.attributes)


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    if name_of(path) == crate.MANIFEST:
        if crate.targets(path, base) == crate.targets(path, head):
            return []
        return [other for other in head.below(folder_of(path)) if other.endswith(".rs")]
    after = crate.declared_modules(head.peek(path))
    starts: list[str] = []
    for name, listed in crate.declared_modules(base.peek(path)).items():
        if after.get(name) != listed:
            starts += crate.modules_below(path, name.decode())
    if not starts:
        return []
    below = [other for other in head.below() if other.startswith(tuple(starts))]
    return [other for other in below if other.endswith(".rs")]


def is_commented_out(test: TestCase, source: bytes) -> bool:
    name = re.escape(ids.title(test.id)).encode()
    declaration = rb"(?s)%s.*\bfn %s\(" % (_HAS_TESTS, name)
    # The examples in doc comments are tests of their own.
    comments = [block for block in slash_comments(source) if not re.match(rb"\s*//[/!]", block)]
    return any(re.search(declaration, comment) for comment in comments)


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    return old, new  # Tests nest in modules, so text alone cannot tell where one ends.


def code_beside_tests(path: str, source: bytes) -> bytes:
    """A file without its test functions, and without what is compiled only for tests."""
    if _is_only_for_tests(path):
        return b""
    try:
        listed = list(syntax.items(syntax.parse(source, lenient=True)))
    except Unparsed:
        return source
    for item in reversed(listed):
        if item.body and any(re.search(r"(?<!not\()test\b", own.text) for own in item.attributes):
            source = source[: item.attributes[0].start] + source[item.body.end_byte :]
    return source
