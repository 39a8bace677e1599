"""What an edit to JavaScript or TypeScript did, apart from debug output."""

import re
from collections.abc import Collection

from tree_sitter import Node

from heal_check.languages.javascript import syntax
from heal_check.languages.tokens import tokens
from heal_check.languages.treesitter import field, parts, text_of

_LEVELS = "log|debug|info|warn|error|trace|verbose"
_DEBUG_CALL = re.compile(
    r"console\.\w+|process\.std(?:out|err)\.write|screen\.(?:debug|logTestingPlaygroundURL)"
    rf"|(?:[\w.]*[._])?(?:log|logger)\.(?:{_LEVELS})"
)
_BUILT_IN = r"""["'](?:node:)?(?:util|console|process)["']"""
_DEBUG_IMPORT = re.compile(
    rf"import [\w\s{{}},*]+ from {_BUILT_IN};?"
    rf"|(?:const|let|var) [\w\s{{}},]+= require\({_BUILT_IN}\);?"
)
"""Loading one of these does nothing. If other code uses it, that code is an edit of its own."""


def behaviour(path: str, source: bytes, ran: Collection[str] | None = None) -> object:
    whole = ("string", "template_string", "regex", "jsx_text")
    return tokens(syntax.parse(path, source), drop=_is_debug_output, whole=whole)


def _is_debug_output(node: Node) -> bool:
    if node.type == "debugger_statement":
        return True
    if node.type in ("import_statement", "lexical_declaration", "variable_declaration"):
        return _DEBUG_IMPORT.fullmatch(text_of(node)) is not None
    if node.type == "if_statement" and not field(node, "alternative"):
        return _holds_only_debug_output(field(node, "consequence"))
    if node.type in ("for_statement", "for_in_statement"):
        return _holds_only_debug_output(field(node, "body"))
    if node.type != "expression_statement":
        return False
    calls = [child for child in parts(node) if child.type == "call_expression"]
    return any(_DEBUG_CALL.fullmatch(text_of(field(call, "function"))) for call in calls)


def _holds_only_debug_output(body: Node | None) -> bool:
    if body is None:
        return False
    statements = parts(body) if body.type == "statement_block" else [body]
    return bool(statements) and all(_is_debug_output(statement) for statement in statements)
