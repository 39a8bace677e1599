"""Adds the import that a marker needs where isort would put it, and takes it out again."""

import ast
import re
import sys
from typing import NamedTuple

from heal_check.languages.files import ancestors
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module
from heal_check.languages.source import BOM, Source
from heal_check.model.source import Edit

_FUTURE = 0
_STANDARD = 1
_THIRD_PARTY = 2
_FIRST_PARTY = 3
_RELATIVE = 4


class _Order(NamedTuple):
    """isort sorts by this, and leaves a blank line between sections."""

    section: int
    is_from: bool
    name: str


def is_imported(module: Module, package: str, before_line: int) -> bool:
    return any(
        alias.name == package and not alias.asname
        for node in module.tree.body
        if isinstance(node, ast.Import) and node.lineno < before_line
        for alias in node.names
    )


def addition(module: Module, package: str) -> Edit:
    """The edit that imports a package."""
    newline = module.source.newline
    statement = b"import " + package.encode() + newline
    order = _Order(_section(module, package), False, package)
    listed = _opening_imports(module)
    earlier = [pair for pair in listed if pair[0] < order]
    later = listed
    if earlier:
        later = listed[listed.index(earlier[-1]) + 1 :]

    if earlier and earlier[-1][0].section == order.section:
        at = _after(module, earlier[-1][1])
    elif later and later[0][0].section == order.section:
        at = _before(module, later[0][1])
    elif earlier:
        at = _after(module, earlier[-1][1])
        statement = newline + statement
    elif later:
        at = _before(module, later[0][1])
        statement += newline
    else:
        return _first_import(module, statement)
    return at, at, statement


def _first_import(module: Module, statement: bytes) -> Edit:
    newline = module.source.newline
    first = module.tree.body[0]
    if ast.get_docstring(module.tree) is not None:
        at = _after(module, first)
        return at, at, newline + statement
    # Below a licence or a coding line, and above any comment that belongs to the first statement.
    opening = re.match(
        rb"(?:%s)?(?:(?:#.*\n)+(?:\r?\n)+|(?:#(?:!|.*coding[:=]).*\n)*)" % BOM, module.source.data
    )
    assert opening
    blank_lines = 2 if isinstance(first, syntax.Definition) else 1
    return opening.end(), opening.end(), statement + newline * blank_lines


def _opening_imports(module: Module) -> list[tuple[_Order, ast.stmt]]:
    body = module.tree.body
    if ast.get_docstring(module.tree) is not None:
        body = body[1:]
    found: list[tuple[_Order, ast.stmt]] = []
    for node in body:
        if isinstance(node, ast.Import):
            name = node.names[0].name
        elif isinstance(node, ast.ImportFrom):
            name = "." * node.level + (node.module or "")
        else:
            break
        order = _Order(_section(module, name), isinstance(node, ast.ImportFrom), name.lower())
        found.append((order, node))
    return found


def _section(module: Module, name: str) -> int:
    package = name.partition(".")[0]
    if not package:
        return _RELATIVE
    if package == "__future__":
        return _FUTURE
    if package in sys.stdlib_module_names:
        return _STANDARD
    files = module.files
    tops = [top for top in ancestors(module.path) if files.peek(f"{top}pyproject.toml")]
    for top in (*tops[:1], ""):
        for place in (top + package, f"{top}src/{package}"):
            if files.tree.blob(f"{place}.py") or files.folder(place):
                return _FIRST_PARTY
    return _THIRD_PARTY


def _after(module: Module, node: ast.stmt) -> int:
    return module.source.start((node.end_lineno or node.lineno) + 1)


def _before(module: Module, node: ast.stmt) -> int:
    """Above the statement's own comments. Those that open the file stay first."""
    line = node.lineno
    while line > 1 and module.source.lines[line - 2].removeprefix(BOM).startswith(b"#"):
        line -= 1
    if line <= 1:
        line = node.lineno  # Comments at the very top belong to the file.
    return module.source.start_of_text(line)


def without_unused(source: bytes, before: bytes, package: str) -> bytes:
    """Drop an import that only a lifted marker used, with the blank line that set it apart."""
    word = rb"(?<!from )\b%s\b" % package.encode()
    match = re.search(rb"(?m)^(?:%s)?(import %s)[ \t]*\r?$" % (BOM, word), source)
    if not match or len(re.findall(word, source)) > 1 or len(re.findall(word, before)) < 2:
        return source
    start, end, _ = Source(source, b"#").removal(*match.span(1))
    above = source[:start]
    below = source[end:]
    if below.startswith((b"import ", b"from ")):
        return above + below
    if not re.search(rb"(?m)^[^#\s]", above.removeprefix(BOM)):
        return above + below.lstrip(b"\r\n")
    if re.search(rb"\n\r?\n\Z", above):
        return re.sub(rb"\r?\n\Z", b"", above) + below
    if above.rstrip().endswith((b'"""', b"'''")):
        return above + re.sub(rb"\A\r?\n(?=import |from )", b"", below)
    return above + below
