"""What can be known of a Go expression without running it."""

import re
from collections.abc import Mapping
from typing import Any

from tree_sitter import Node

from heal_check.languages import conditions
from heal_check.languages.conditions import CI_VALUE, SOMETIMES, THIS_YEAR, UNKNOWN, Between, When
from heal_check.languages.go import package, syntax
from heal_check.languages.go.package import File
from heal_check.languages.treesitter import field, parts, text_of

Known = Mapping[str, Any]
"""Values for local names, and for fields under keys such as `tt.name`."""

_MAX_DEPTH = 12
_SIGNS = ("==", "!=", "<", "<=", ">", ">=")
_ENVIRONMENT = r'((?:[\w.]+\()*)os\.(Getenv|LookupEnv)\("(\w+)"\)+'
_SEARCHES: dict[str, conditions.Where] = {
    "strings.Contains": "anywhere",
    "strings.HasPrefix": "start",
    "strings.HasSuffix": "end",
}
_EVERYWHERE = {
    "runtime.NumCPU()": Between(1, 2**20),
    "testing.Testing()": True,
    "time.Now().Year()": THIS_YEAR,
}


class Values:
    """Evaluates expressions. With `follows`, names are looked up in other files too."""

    def __init__(self, file: File, known: Known, follows: bool, depth: int = 0) -> None:
        self._file = file
        self._known = known
        self._follows = follows
        self._depth = depth

    def when(self, node: Node | None) -> When:
        """Whether a condition holds."""
        if node is None or self._depth > _MAX_DEPTH:
            return SOMETIMES
        operator = text_of(field(node, "operator"))
        sides = parts(node)
        if node.type == "parenthesized_expression":
            return self.when(sides[0])
        if operator == "!":
            return self.when(sides[0]).negated()
        if operator == "&&":
            return self.when(sides[0]).both(self.when(sides[1]))
        if operator == "||" and text_of(sides[1]) == "!" + text_of(sides[0]):
            return conditions.ALWAYS
        if operator == "||":
            return self.when(sides[0]).either(self.when(sides[1]))
        if operator in _SIGNS:
            return self._compare(self.value(sides[0]), operator, self.value(sides[1]))
        return conditions.truth(self.value(node))

    def matches(self, subject: Node | None, options: list[Node]) -> When:
        """Whether a `case` takes the subject of its `switch`. With none, it lists conditions."""
        if subject is None:
            return conditions.some(map(self.when, options))
        value = self.value(subject)
        return conditions.some(self._compare(value, "==", self.value(item)) for item in options)

    @staticmethod
    def _compare(left: Any, sign: str, right: Any) -> When:
        if left is CI_VALUE and sign == ">":
            sign = "!="  # As in `len(os.Getenv("CI")) > 0`.
        return conditions.compare(left, sign, right)

    def value(self, node: Node) -> Any:
        spelled = text_of(node)
        if "string_literal" in node.type:
            if "\\" in spelled:
                return UNKNOWN
            return syntax.string(node)
        if node.type in ("true", "false"):
            return node.type == "true"
        if spelled.isascii() and spelled.isdigit():
            return int(spelled)
        if node.type in ("parenthesized_expression", "unary_expression", "binary_expression"):
            return self._of_condition(node)
        variable = re.fullmatch(_ENVIRONMENT, spelled)
        if variable:
            return self._environment(*variable.groups())
        if spelled in self._known:
            return self._known[spelled]
        if self._file.files.machine and spelled in _EVERYWHERE:
            return _EVERYWHERE[spelled]
        return self._looked_up(node)

    def _looked_up(self, node: Node) -> Any:
        if node.type == "call_expression" and parts(field(node, "arguments")):
            return self._of_call(node)
        if node.type == "index_expression":
            return self._of_index(node)
        return self._named(text_of(node))

    def _of_call(self, call: Node) -> Any:
        """A search in a text or a list, or a look at a variable whose name is handed over."""
        function = text_of(field(call, "function"))
        first, *rest = parts(field(call, "arguments"))
        if function in ("os.Getenv", "os.LookupEnv"):
            name = self.value(first)
            if isinstance(name, str):
                return self._environment("", function.removeprefix("os."), name)
        if function in _SEARCHES and rest:
            found = conditions.has_text(self.value(first), _SEARCHES[function], self.value(rest[0]))
            return conditions.as_value(found)
        if function == "slices.Contains" and rest:
            items = [parts(item)[0] for item in self._elements(first) if parts(item)]
            return self._is_listed(rest[0], items)
        return UNKNOWN

    def _of_index(self, lookup: Node) -> Any:
        """A map to `true` is how Go writes a set."""
        table, key = parts(lookup)[:2]
        entries = [parts(item) for item in self._elements(table) if item.type == "keyed_element"]
        keys = [parts(entry[0])[0] for entry in entries if text_of(entry[-1]) == "true"]
        return self._is_listed(key, keys)

    def _is_listed(self, wanted: Node, items: list[Node]) -> Any:
        """A list may be filled later, so only what is already in it is sure."""
        if self.matches(wanted, items) == conditions.ALWAYS:
            return True
        return UNKNOWN

    def _elements(self, node: Node) -> list[Node]:
        """Those of a slice or a map that is written out, here or in a variable of the package."""
        literal: Node | None = node
        if node.type == "identifier" and self._follows and text_of(node) not in self._known:
            found = package.constant(self._file, "", text_of(node))
            if found and self._file.files.trusts_constants_of(found.file.path):
                literal = package.parsed_expression(found.text)
        if literal is None or literal.type != "composite_literal":
            return []
        return parts(field(literal, "body"))

    def _of_condition(self, node: Node) -> Any:
        if node.type == "parenthesized_expression":
            return self.value(parts(node)[0])
        operator = text_of(field(node, "operator"))
        if operator in ("!", "&&", "||", *_SIGNS):
            return conditions.as_value(self.when(node))
        if node.type == "binary_expression" and self._depth < _MAX_DEPTH:
            inner = Values(self._file, self._known, self._follows, self._depth + 1)
            left, right = map(inner.value, parts(node))
            return conditions.calculate(left, operator, right)
        return UNKNOWN

    def _environment(self, wrappers: str, function: str, name: str) -> Any:
        if conditions.is_ci_variable(name):
            return CI_VALUE
        if wrappers not in ("", "len(") or not self._file.files.lacks(name):
            return UNKNOWN
        if wrappers:
            return 0
        if function == "Getenv":
            return ""
        return False

    def _named(self, spelled: str) -> Any:
        """A constant, or the result of a function that takes nothing."""
        if not re.fullmatch(r"[\w.]+(?:\(\))?", spelled):
            return UNKNOWN
        dotted = spelled.removesuffix("()")
        owner, _, name = dotted.rpartition(".")
        if dotted.partition(".")[0] in self._known:
            if conditions.is_ci_name(name):
                return CI_VALUE
            return UNKNOWN
        machine = self._file.files.machine
        if dotted == "runtime.GOOS":
            if machine:
                return machine.system
            return UNKNOWN
        value = UNKNOWN
        if self._follows and "." not in owner and self._depth < _MAX_DEPTH:
            value = self._defined(owner, name, is_call=dotted != spelled)
        if value is UNKNOWN and conditions.is_ci_query(dotted):
            return CI_VALUE
        return value

    def _defined(self, owner: str, name: str, *, is_call: bool) -> Any:
        if is_call:
            found = package.function(self._file, owner, name)
        else:
            found = package.constant(self._file, owner, name)
        if found is None or (is_call and package.is_for_some_builds(found.file)):
            return UNKNOWN
        expression = _result_of(found.text) if is_call else package.parsed_expression(found.text)
        if expression is None:
            return UNKNOWN
        value = Values(found.file, {}, True, self._depth + 4).value(expression)
        if value is CI_VALUE or self._file.files.trusts_constants_of(found.file.path):
            return value
        return UNKNOWN


def _result_of(text: bytes) -> Node | None:
    """What a function returns, if that is all that it does."""
    body = syntax.statements(field(package.parsed_function(text), "body"))
    if [statement.type for statement in body] != ["return_statement"] or not parts(body[0]):
        return None
    return parts(parts(body[0])[0])[0]
