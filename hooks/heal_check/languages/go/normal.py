"""The normal form of Go: its tokens, with the semicolons that the compiler would insert."""

import re

from tree_sitter import Node

from heal_check.languages.go import syntax
from heal_check.languages.treesitter import descendants, field, last_line_of, line_of, raw

_WHOLE = ("interpreted_string_literal", "raw_string_literal", "rune_literal", "import_declaration")
_NUMBERS = ("int_literal", "float_literal", "imaginary_literal")
_ENDS_STATEMENT = rb"(?s)(?:\w|[^\x00-\x7f]|[\"'`)\]}]|\+\+|--|\d\.)\Z"
_CONTINUING = frozenset(
    (
        b"case chan const default defer else for func go goto if import interface map package "
        b"range select struct switch type var"
    ).split()
)
_FOR_BUILDS = rb"//(?:go:(?!build)|line |export |extern )|/\*line |//\s*\+(?!build)\w"
_FOR_LINTERS = rb"//(?:nolint|lint:)|//\s*Deprecated:"
_HEADERS = ("if_statement", "expression_switch_statement", "for_statement")
_LISTS = ("argument_list", "literal_value", "parameter_list", "parenthesized_expression")


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    if re.search(rb'(?m)^(?:import)?\s*"C"', source):
        return None  # A cgo preamble is code in a comment, and even a blank line after it matters.
    kept_comments = _FOR_BUILDS
    if not code_only:
        kept_comments += b"|" + _FOR_LINTERS
    form = _Form(kept_comments)
    for node in descendants(syntax.parse(source), lambda node: node.type not in _WHOLE):
        form.add(node)
    if form.tokens[-1:] == [b";"]:
        form.tokens.pop()
    return form.tokens, sorted(form.imports), form.expected, _constraint(source)


class _Form:
    def __init__(self, directive: bytes) -> None:
        self.tokens: list[bytes] = []
        self.imports: list[bytes] = []
        self.expected: list[tuple[int, bytes]] = []
        """The comments inside examples, which hold their expected output."""
        self._directive = directive
        self._examples: list[range] = []
        self._previous: Node | None = None

    def add(self, node: Node) -> None:
        if node.type == "function_declaration" and raw(field(node, "name")).startswith(b"Example"):
            self._examples.append(range(node.start_byte, node.end_byte))
        is_token = node.type in _WHOLE or not node.child_count
        if not is_token or not raw(node).strip(b" \t\r\n\0"):
            return
        previous = self._previous
        if previous and line_of(node) > last_line_of(previous) and _ends_statement(previous):
            self.tokens.append(b";")
            self._previous = None
        if node.type == "comment":
            self._add_comment(node)
        elif node.type == "import_declaration":
            specs = [spec for spec in descendants(node) if spec.type == "import_spec"]
            self.imports += [b" ".join(raw(spec).split()) for spec in specs]
            self._previous = None
        else:
            self._previous = node
            if not _is_header_parenthesis(node):
                self._add_token(node)

    def _add_comment(self, node: Node) -> None:
        if any(node.start_byte in example for example in self._examples):
            self.expected.append((len(self._examples), raw(node).rstrip()))
        elif re.match(self._directive, raw(node)):
            self.tokens.append(raw(node).rstrip())

    def _add_token(self, node: Node) -> None:
        token = raw(node)
        last = next(reversed(self.tokens), b"")
        if token in (b")", b"}", b"]") and last in (b",", b";"):
            # Before the bracket that closes a list, a semicolon is the error of a missing comma.
            closes_list = token == b"]" or _parent_type(node) in _LISTS
            if last == b"," or not closes_list:
                self.tokens.pop()
        if token == b";" and last in (b";", b"{") and _parent_type(node) != "for_clause":
            return
        if node.type in _NUMBERS:
            token = token.lower()
        self.tokens.append(token.replace(b"\r", b""))


def _parent_type(node: Node) -> str:
    if node.parent:
        return node.parent.type
    return ""


def _ends_statement(node: Node) -> bool:
    return raw(node) not in _CONTINUING and re.search(_ENDS_STATEMENT, raw(node)[-4:]) is not None


def _is_header_parenthesis(node: Node) -> bool:
    """gofmt removes the parentheses around the condition of an `if`, `for` or `switch`."""
    if node.type not in ("(", ")"):
        return False
    group = node.parent
    if group is None or group.type != "parenthesized_expression":
        return False
    return _parent_type(group) in _HEADERS and b"{" not in raw(group)


def _constraint(source: bytes) -> bytes:
    """The build constraint. gofmt adds the `go:build` line that old `+build` lines amount to."""
    header = syntax.header(source)
    modern = re.search(rb"(?m)^//go:build (.*)", header)
    if modern:
        return b"".join(modern[1].split())
    lines = []
    for line in re.findall(rb"(?m)^//\s*\+build (.*)", header):
        options = [option.replace(b",", b"&&") for option in line.split()]
        lines.append(_joined(options, b"||", grouping=b"&&"))
    return _joined(lines, b"&&", grouping=b"||")


def _joined(operands: list[bytes], operator: bytes, *, grouping: bytes) -> bytes:
    """gofmt puts an operand that has the other operator in parentheses."""
    if len(operands) > 1:
        operands = [b"(%s)" % item if grouping in item else item for item in operands]
    return operator.join(operands)
