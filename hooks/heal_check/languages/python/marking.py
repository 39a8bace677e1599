"""Adds a skip marker to a Python test, and tidies up after one is lifted. Nothing else in the file moves."""

from __future__ import annotations

import ast
import json
import re

from heal_check.errors import Refused
from heal_check.languages.files import Files
from heal_check.languages.python import syntax
from heal_check.languages.python.cases import cases, is_param
from heal_check.languages.python.module import Module
from heal_check.languages.source import Source
from heal_check.model.source import TestCase


def add_marker(source: bytes, test: TestCase, note: str, project: Files) -> bytes:
    """`test.id` may name one case of the declaration at `test.line`."""
    module = Module(test.file, source, project)
    function = next(
        n for n in ast.walk(module.tree) if isinstance(n, syntax.Function) and n.lineno == test.line
    )
    declared, bracket, label = test.id.removeprefix(test.file).partition("[")
    owner = _owner(module, declared.split("::")[1:-1])
    if owner and function not in ast.walk(owner):
        raise Refused(
            f"{function.name} is inherited, so a marker would disable it in every subclass. "
            f"Override it in {owner.name}, then quarantine it again."
        )
    # unittest ignores pytest's marks, and pytest honours unittest's.
    by_unittest = (
        owner and not bracket and any("TestCase" in ast.unparse(base) for base in owner.bases)
    )
    package = "unittest" if by_unittest else "pytest"
    reason = json.dumps(note, ensure_ascii=False).encode(module.encoding, "backslashreplace")
    marker = (
        b"unittest.skip(%s)" % reason if by_unittest else b"pytest.mark.skip(reason=%s)" % reason
    )
    if bracket:
        start, end, replacement = _mark_case(module, function, label[:-1], marker)
    else:
        line = (
            module.source.line_at(
                source.rindex(b"@", 0, module.span(function.decorator_list[0])[0])
            )
            if function.decorator_list
            else function.lineno
        )
        start = end = module.offset(line, 0)
        replacement = module.source.indent(line) + b"@" + marker + module.source.newline
    marked = source[:start] + replacement + source[end:]
    imported = any(
        isinstance(n, ast.Import) and n.lineno < function.lineno and _imports(n, package)
        for n in module.tree.body
    )
    return marked if imported else _add_import(module, marked, package)


def _owner(module: Module, names: list[str]) -> ast.ClassDef | None:
    classes = (node for node in ast.walk(module.tree) if isinstance(node, ast.ClassDef))
    return next((node for node in classes if [node.name] == names[-1:]), None)


def _imports(node: ast.Import, package: str) -> bool:
    return any(alias.name == package and not alias.asname for alias in node.names)


def _mark_case(
    module: Module, function: syntax.Function, label: str, marker: bytes
) -> tuple[int, int, bytes]:
    inline = [
        case
        for case in cases(module, function)
        if any(case.node in ast.walk(d) for d in function.decorator_list)
    ]
    case = next((case for case in inline if label in (case.label, case.numbered)), None)
    if case is None or (
        case.width > 1 and not isinstance(case.node, ast.Tuple | ast.List | ast.Call)
    ):
        raise Refused(f"the case [{label}] is not written out in the decorator of {function.name}")
    start, end = module.span(case.node)
    named = (
        b"" if label == case.label else b", id=" + json.dumps(label).encode()
    )  # It must keep it wherever it moves.
    if isinstance(case.node, ast.Call) and is_param(module, case.node):
        for keyword in case.node.keywords:
            if keyword.arg == "marks":
                start, end = module.span(keyword.value)
                spread = b"*" * isinstance(keyword.value, ast.List | ast.Tuple)
                return (
                    start,
                    end,
                    b"[%s%s, %s]%s" % (spread, module.source.data[start:end], marker, named),
                )
        closing = re.search(rb",?\s*\)\Z", module.source.data[start:end])
        assert closing
        return start + closing.start(), start + closing.start(), b", marks=" + marker + named
    content = module.source.data[start:end]
    content = content[1:-1].rstrip().removesuffix(b",") if case.width > 1 else content
    return start, end, b"pytest.param(%s, marks=%s%s)" % (content, marker, named)


def _add_import(module: Module, marked: bytes, package: str) -> bytes:
    """After the imports at the top, or else after the docstring and any opening comments."""
    newline, line = module.source.newline, 0
    for index, node in enumerate(module.tree.body):
        is_docstring = (
            index == 0 and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        )
        if not is_docstring and not isinstance(node, ast.Import | ast.ImportFrom):
            break
        line = node.end_lineno or line
    if line:
        at = module.source.start(line + 1)
        return marked[:at] + b"import " + package.encode() + newline + marked[at:]
    opening = re.match(rb"(?:\xef\xbb\xbf)?(?:#[^\n]*\n)*", marked)
    assert opening
    return (
        marked[: opening.end()]
        + b"import "
        + package.encode()
        + newline * 3
        + marked[opening.end() :]
    )


def tidy(source: bytes, before: bytes) -> bytes:
    """Drop an `import pytest` or `import unittest` that only the lifted marker used."""
    for package in (b"pytest", b"unittest"):
        uses = [len(re.findall(rb"\b%s\b" % package, content)) for content in (source, before)]
        match = re.search(rb"(?m)^(?:\xef\xbb\xbf)?(import %s)[ \t]*\r?$" % package, source)
        if match and uses[0] == 1 < uses[1]:
            start, end, _ = Source(source, b"#").removal(*match.span(1))
            first = not re.search(rb"(?m)^[^#\s]", source[:start].removeprefix(b"\xef\xbb\xbf"))
            source = source[:start] + (source[end:].lstrip(b"\r\n") if first else source[end:])
    return source
