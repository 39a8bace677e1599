"""Adds a skip marker to a Python test, and tidies up after one is lifted."""

import ast
import json
import re

from heal_check.errors import Refused
from heal_check.languages.files import Files
from heal_check.languages.python import imports, layout, syntax
from heal_check.languages.python.layout import Layout
from heal_check.languages.python.module import Module
from heal_check.languages.python.skips import inheritance
from heal_check.languages.python.skips.cases import Case, as_param, cases
from heal_check.languages.source import applied
from heal_check.model import ids
from heal_check.model.source import Edit, TestCase


def add_marker(source: bytes, test: TestCase, note: str, files: Files) -> bytes:
    """`test.id` may name one case of the declaration at `test.line`."""
    module = Module(test.file, source, files)
    function = _function_at(module, test.line)
    owner = _class_of(module, test)
    if owner and function not in ast.walk(owner):
        raise Refused(
            f"{function.name} is inherited, so a marker would disable it in every subclass. "
            f"Override it in {owner.name}, then quarantine it again."
        )
    label = ids.label(test.id)
    package = "pytest"
    if label is not None:
        marked = _with_marked_case(module, function, label, note)
    else:
        # unittest ignores pytest's marks, and pytest honours unittest's.
        if owner and _is_for_unittest(module, owner):
            package = "unittest"
        marked = applied(source, _decoration(module, function, package, note))
    if imports.is_imported(module, package, function.lineno):
        return marked
    # The import goes above the marker, so its offset still holds.
    return applied(marked, imports.addition(module, package))


def tidy(source: bytes, before: bytes) -> bytes:
    source = layout.folded(source)
    for package in ("pytest", "unittest"):
        source = imports.without_unused(source, before, package)
    return source


def _function_at(module: Module, line: int) -> syntax.Function:
    functions = (node for node in ast.walk(module.tree) if isinstance(node, syntax.Function))
    return next(node for node in functions if node.lineno == line)


def _class_of(module: Module, test: TestCase) -> ast.ClassDef | None:
    suites = ids.parts(ids.function(test.id))[:-1]
    classes = (node for node in ast.walk(module.tree) if isinstance(node, ast.ClassDef))
    return next((node for node in classes if [node.name] == suites[-1:]), None)


def _is_for_unittest(module: Module, owner: ast.ClassDef) -> bool:
    """Whether unittest may run a class. pytest only runs others if their names start with Test."""
    bases = [base for node in inheritance.lineage(module, owner) for base in node.bases]
    names = [ast.unparse(base) for base in bases]
    if any("TestCase" in name for name in names):
        return True
    has_imported_base = any(name not in (*module.definitions, "object") for name in names)
    return has_imported_base and "pytest" not in module.imports


def _decoration(module: Module, function: syntax.Function, package: str, note: str) -> Edit:
    line = function.lineno
    if function.decorator_list:
        at_sign = module.source.data.rindex(b"@", 0, module.start(function.decorator_list[0]))
        line = module.source.line_at(at_sign)
    indent = module.source.indent(line)
    if package == "unittest":
        call = Layout(module).call(b"@unittest.skip(", b"", note, indent)
    else:
        call = Layout(module).call(b"@pytest.mark.skip(", b"reason=", note, indent)
    at = module.source.start_of_text(line)
    return at, at, indent + call + module.source.newline


def _with_marked_case(module: Module, function: syntax.Function, label: str, note: str) -> bytes:
    case = _written_case(module, function, label)
    marker = b"pytest.mark.skip(reason=%s)" % Layout(module).literal(note)
    # A label that comes from the case's place in the list must stay with it wherever it moves.
    naming = b""
    if label != case.label:
        naming = b", id=" + json.dumps(label).encode()
    edit = _case_marking(module, case, marker, naming)
    inline = Module(module.path, applied(module.source.data, edit), module.files)

    marker_start = edit[0] + edit[2].rindex(marker)
    for decorator in _function_at(inline, function.lineno).decorator_list:
        for node in ast.walk(decorator):
            if isinstance(node, ast.Call) and inline.start(node) == marker_start:
                unfolding = Layout(inline).unfolding(decorator, node)
                if unfolding:
                    return applied(inline.source.data, unfolding)
    return inline.source.data


def _written_case(module: Module, function: syntax.Function, label: str) -> Case:
    written = [node for decorator in function.decorator_list for node in ast.walk(decorator)]
    for case in cases(module, function):
        if label in (case.label, case.numbered) and case.node in written:
            is_spelled_out = isinstance(case.node, ast.Tuple | ast.List)
            if case.width == 1 or is_spelled_out or as_param(module, case.node):
                return case
    raise Refused(f"the case [{label}] is not written out in the decorator of {function.name}")


def _case_marking(module: Module, case: Case, marker: bytes, naming: bytes) -> Edit:
    """The edit that marks a case, on the line that it ends on."""
    start = module.start(case.node)
    content = module.content(case.node)
    if as_param(module, case.node) is None:
        if case.width == 1:
            content = b"(" + content + b")"
        content = b"pytest.param(" + content[1:-1] + b")"
    elif marks := syntax.keywords(case.node).get("marks"):
        spread = b"*" if isinstance(marks, ast.List | ast.Tuple) else b""
        listed = b"[%s%s, %s]%s" % (spread, module.content(marks), marker, naming)
        return module.start(marks), module.end(marks), listed
    closing = re.search(rb",?\s*\)\Z", content)
    assert closing
    marked = content[: closing.start()] + b", marks=" + marker + naming + closing[0]
    return start, module.end(case.node), marked
