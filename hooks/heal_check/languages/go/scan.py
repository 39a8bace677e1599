"""The scanner for `go test`."""

import re
from collections.abc import Iterable

from heal_check.languages.declared import Helper, numbered
from heal_check.languages.files import Files, folder_of
from heal_check.languages.go import constraints, syntax
from heal_check.languages.go.collector import Collector
from heal_check.languages.source import slash_comments
from heal_check.languages.treesitter import field, line_of, parts, raw, text_of
from heal_check.languages.trimming import trim_shared
from heal_check.model import ids
from heal_check.model.source import TestCase

SUSPECT = r"^\t(?:\w+\.Skip(?:f|Now)?|skip\w*)\(|^//go:build ignore"
_IGNORED_BY_GO = r"(?:^|/)(?:[_.]|vendor/)"
# One function and nothing else. A line at the margin, as in a raw string, disqualifies it.
_WHOLE_TEST = (
    rb"\A\s*(?://[^\n]*\n)*func (?:\([\w *]+\) )?(Test\w*)\(\w+ \*testing\.T\) \{\r?\n"
    rb"(?:(?:[\t ][^\n]*|\r?)\n)*\}\r?\n\Z"
)
_FLAG = rb"\n(?:const |var |\t)(\w+)(?: bool)? += (true|false)\b"
_HELPER = rb"\n(?:func |var )(?!Test|Benchmark|Fuzz)(\w+)(?: = func)?\(\w+ \*?testing\."
_CALLED_BY_GO = r"(?:Test|Fuzz|Example|Benchmark)(?:[^a-z]\w*)?|init|main|(?:Set[Uu]p|TearDown)\w*"


def is_test_file(path: str, files: Files) -> bool:
    return path.endswith("_test.go") and not re.search(_IGNORED_BY_GO, path)


def is_found_by_default(path: str, files: Files) -> bool:
    return is_test_file(path, files) and "testdata" not in path.split("/")


def scan(path: str, source: bytes, files: Files) -> list[TestCase]:
    return numbered(declared.test for declared in Collector(path, source, files).collect())


def helpers(path: str, source: bytes, files: Files) -> list[Helper]:
    found = []
    for node in parts(syntax.parse(source)):
        name = text_of(field(node, "name"))
        if field(node, "body") and not re.fullmatch(_CALLED_BY_GO, name):
            found.append(Helper(name, line_of(node), raw(field(node, "body"))))
    return found


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    folder = folder_of(path)
    if not path.endswith(".go"):
        if constraints.skip_patterns(path, base) == constraints.skip_patterns(path, head):
            return []
        return [other for other in base.below(folder) if is_test_file(other, base)]
    if not head.trusts_constants_of(path):
        return []
    old = base.peek(path)
    new = head.peek(path)
    names = _changed_skip_helpers(old, new) + _flipped_flags(old, new)
    if not names:
        return []
    is_exported = not path.endswith("_test.go") and any(name[:1].isupper() for name in names)
    candidates = head.folder(folder)
    if is_exported:
        candidates = head.below()
    uses = re.compile(rb"\b(?:%s)\b" % b"|".join(names)).search
    return [other for other in candidates if is_test_file(other, head) and uses(head.peek(other))]


def _changed_skip_helpers(old: bytes, new: bytes) -> list[bytes]:
    before = _skip_helpers(old)
    return [name for name, content in _skip_helpers(new).items() if before.get(name) != content]


def _skip_helpers(source: bytes) -> dict[bytes, bytes]:
    """The functions other than tests that take a test's handle and mention skipping."""
    found = {}
    for match in re.finditer(_HELPER, source):
        content = source[match.start() : source.find(b"\n}", match.start())]
        if re.search(rb"\.Skip(?:f|Now)?\(|\b[Ss]kip\w*\(", content):
            found[match[1]] = content
    return found


def _flipped_flags(old: bytes, new: bytes) -> list[bytes]:
    before = set(re.findall(_FLAG, old))
    known = {name for name, _ in before}
    return [name for name, value in set(re.findall(_FLAG, new)) - before if name in known]


def is_commented_out(test: TestCase, source: bytes) -> bool:
    title = ids.title(test.id)
    # gocheck's methods are named Suite.Method.
    method = title.rpartition(".")[2] if "Test" in ids.parts(test.id)[:-1] else title
    name = re.escape(title.encode(errors="replace"))
    declaration = rb'func (?:%s|\([^)]*\) (?:Test)?%s)\(|\.Run\("%s"' % (
        name,
        re.escape(method.encode(errors="replace")),
        name.replace(b"_", b"[_ ]"),
    )
    return any(re.search(declaration, comment) for comment in slash_comments(source))


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    headers = {syntax.header(old), syntax.header(new)}
    if len(headers) > 1 and any(b"build " in header for header in headers):
        return old, new
    risky = rb"\bconst \w+(?: bool)? = (?:true|false)|/\*|\*/|\) Set[Uu]p"
    return trim_shared(old, new, split=rb"\n\}\r?\n(?=\r?\n)", test=_WHOLE_TEST, risky=risky)
