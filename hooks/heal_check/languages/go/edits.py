"""What an edit to Go did, apart from debug output."""

import re
from collections.abc import Collection

from tree_sitter import Node

from heal_check.languages.go import syntax
from heal_check.languages.tokens import tokens
from heal_check.languages.treesitter import field, parts, text_of

_DEBUG_CALL = re.compile(
    r"print(?:ln)?|(?:fmt|log)\.Print(?:f|ln)?|slog\.(?:Debug|Info|Warn|Error)(?:Context)?"
    r"|(?:t|tb|b|f|tt|\w+\.T\(\))\.Logf?|spew\.Dump|debug\.PrintStack"
    r"|(?i:(?:[\w.]*\.)?(?:log|logger))\.(?:Debug|Info|Warn|Print)(?:f|ln|w)?"
)
_WRITES = re.compile(r"fmt\.Fprint(?:f|ln)?")
_STREAMS = ("os.Stderr", "os.Stdout")
_DEBUG_PACKAGES = (
    "fmt",
    "log",
    "log/slog",
    "os",
    "runtime/debug",
    "github.com/davecgh/go-spew/spew",
)


def behaviour(path: str, source: bytes, ran: Collection[str] | None = None) -> object:
    root = syntax.parse(source)
    imports = []
    for declaration in parts(root):
        if declaration.type == "import_declaration":
            imports += re.findall(r'(\w*|\.)\s*"(.*?)"', text_of(declaration))
    # Go refuses an unused import, so these come and go with the output that needs them.
    kept = sorted(path for _, path in imports if path not in _DEBUG_PACKAGES)
    whole = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
    directives = re.findall(rb"(?m)^\s*//(?:go:|\s*(?:Unordered o|O)utput:|\s*\+build).*", source)
    return kept, directives, tokens(root, drop=_is_dropped, whole=whole)


def _is_dropped(node: Node) -> bool:
    return node.type == "import_declaration" or _is_debug_output(node)


def _is_debug_output(node: Node) -> bool:
    if node.type == "if_statement" and not field(node, "alternative"):
        return not field(node, "initializer") and _holds_only_output(field(node, "consequence"))
    if node.type == "for_statement":
        return _holds_only_output(field(node, "body"))
    if node.type != "expression_statement":
        return False
    return any(_is_debug_call(call) for call in parts(node) if call.type == "call_expression")


def _is_debug_call(call: Node) -> bool:
    function = text_of(field(call, "function"))
    if _WRITES.fullmatch(function):
        arguments = parts(field(call, "arguments"))
        return bool(arguments) and text_of(arguments[0]) in _STREAMS
    return _DEBUG_CALL.fullmatch(function) is not None


def _holds_only_output(block: Node | None) -> bool:
    statements = parts(block)
    if len(statements) == 1 and statements[0].type == "statement_list":
        statements = parts(statements[0])
    return bool(statements) and all(_is_debug_output(statement) for statement in statements)
