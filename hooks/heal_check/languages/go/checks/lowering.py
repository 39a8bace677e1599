"""Go's syntax tree as terms."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from heal_check.languages.checks.placing import placed
from heal_check.languages.go import syntax
from heal_check.languages.go.checks.assertions import DUMMY_HANDLE
from heal_check.languages.treesitter import descendants, field, parts, text_of
from heal_check.model import terms
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, Term

_SIGNS = {"&&": "and", "||": "or", "!": "not"}
_TIME_OUT = r"\btime\.After\(|\.Done\(\)|(?i:timeout|timer|deadline)"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def lower_file(source: bytes) -> Term:
    root = syntax.parse(source)
    return _Lowering(root).block(root)


def _string(node: Node) -> Term:
    content = text_of(node)[1:-1]
    if node.type != "raw_string_literal":
        content = re.sub(r'\\([ntr"\\])', lambda match: _ESCAPES.get(match[1], match[1]), content)
    return terms.text(content)


def _number(node: Node) -> Term:
    digits = text_of(node).replace("_", "")
    try:
        if node.type == "int_literal":
            return terms.number(int(digits, 0))
        return terms.number(float(digits))
    except ValueError:
        if digits.isdigit():
            return Term("number", digits)
        return Term("other", digits)


def _imports(node: Node) -> Iterator[Term]:
    for spec in descendants(node):
        if spec.type == "import_spec":
            path = text_of(field(spec, "path"))[1:-1]
            default = re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
            yield terms.imported(text_of(field(spec, "name")) or default, path)


class _Lowering:
    """It knows the file's types, since a row of a table may leave out the names of its fields."""

    def __init__(self, root: Node) -> None:
        self._types: dict[str, Node | None] = {}
        self._converters: dict[str, Callable[[Node], Term]] = {
            "identifier": lambda node: terms.name(text_of(node)),
            "type_identifier": lambda node: terms.name(text_of(node)),
            "interpreted_string_literal": _string,
            "raw_string_literal": _string,
            "rune_literal": _string,
            "int_literal": _number,
            "float_literal": _number,
            "true": lambda node: TRUE,
            "false": lambda node: FALSE,
            "nil": lambda node: NULL,
            "parenthesized_expression": self._first,
            "literal_element": self._first,
            "type_assertion_expression": self._first,
            "expression_statement": self._first,
            "go_statement": lambda node: terms.operator("go", self._first(node)),
            "type_conversion_expression": lambda node: self.lower(field(node, "operand")),
            "variadic_argument": lambda node: terms.operator("spread", self._first(node)),
            "defer_statement": lambda node: terms.operator("defer", self._first(node)),
            "expression_list": self._list,
            "selector_expression": self._selector,
            "qualified_type": self._selector,
            "package_identifier": lambda node: terms.name(text_of(node)),
            "index_expression": lambda node: Term("index", "", self._each(parts(node))),
            "slice_expression": self._slice,
            "call_expression": self._call,
            "binary_expression": self._operation,
            "unary_expression": self._operation,
            "composite_literal": lambda node: self._literal(node, field(node, "type")),
            "func_literal": self._function,
            "function_declaration": self._function,
            "method_declaration": self._function,
            "block": self.block,
            "short_var_declaration": self._assignment,
            "assignment_statement": self._assignment,
            "inc_statement": self._step,
            "dec_statement": self._step,
            "for_statement": self._loop,
            "return_statement": lambda node: Term("exit", "return", self._each(parts(node))),
            "break_statement": lambda node: Term("exit", "break"),
            "continue_statement": lambda node: Term("exit", "continue"),
            "labeled_statement": lambda node: self._sequence(parts(node)[1:]),
        }
        for node in parts(root):
            self._learn_types(node)

    def _learn_types(self, node: Node) -> None:
        if node.type != "type_declaration":
            return
        for spec in parts(node):
            self._types[text_of(field(spec, "name"))] = field(spec, "type")

    def lower(self, node: Node | None) -> Term:
        if node is None:
            return NOTHING
        if convert := self._converters.get(node.type):
            return convert(node)
        return Term("other", node.type, self._each(parts(node)))

    def _each(self, nodes: Iterable[Node]) -> list[Term]:
        return [self.lower(node) for node in nodes]

    def _first(self, node: Node) -> Term:
        return self.lower(next(iter(parts(node)), None))

    def block(self, node: Node | None) -> Term:
        if node is not None and node.type == "if_statement":
            return self._sequence([node])
        return self._sequence(parts(node))

    def _sequence(self, nodes: Iterable[Node]) -> Term:
        found: list[Term] = []
        for node in nodes:
            if node.type == "statement_list":
                found += self.block(node).parts
            else:
                found += (placed(term, node) for term in self._statements(node))
        return terms.block(found)

    def _statements(self, node: Node) -> Iterator[Term]:
        if initializer := field(node, "initializer"):
            yield self.lower(initializer)
        if node.type == "import_declaration":
            yield from _imports(node)
        elif node.type in ("var_declaration", "const_declaration"):
            yield from self._variables(node)
        elif node.type == "if_statement":
            sides = [self.block(field(node, side)) for side in ("consequence", "alternative")]
            yield terms.branch(self.lower(field(node, "condition")), *sides)
        elif node.type.endswith(("switch_statement", "select_statement")):
            yield self._switch(node)
        elif node.type == "type_declaration":
            self._learn_types(node)
        elif node.type != "package_clause":
            yield self.lower(node)

    def _variables(self, node: Node) -> Iterator[Term]:
        for spec in descendants(node, lambda part: not part.type.endswith("_spec")):
            if spec.type in ("var_spec", "const_spec"):
                names = self._each(filter(_is_named, spec.children_by_field_name("name")))
                yield terms.assign(terms.packed(names), self.lower(field(spec, "value")))

    def _list(self, node: Node) -> Term:
        return terms.packed(self._each(parts(node)))

    def _selector(self, node: Node) -> Term:
        owner, name = parts(node)
        return terms.member(self.lower(owner), text_of(name))

    def _slice(self, node: Node) -> Term:
        limits = [field(node, "start"), field(node, "end")]
        values = [self.lower(limit) if limit else NULL for limit in limits]
        return terms.operator("slice", self.lower(field(node, "operand")), *values)

    def _call(self, node: Node) -> Term:
        callee = self.lower(field(node, "function"))
        return terms.call(callee, *self._each(parts(field(node, "arguments"))))

    def _operation(self, node: Node) -> Term:
        sign = text_of(field(node, "operator"))
        operands = self._each(parts(node))
        if sign in ("*", "&") and len(operands) == 1:
            return operands[0]
        return terms.operator(_SIGNS.get(sign, sign), *operands)

    def _literal(self, node: Node, written: Node | None) -> Term:
        """A composite literal, or the inner one of a table, whose type is left out."""
        while written is not None and written.type == "pointer_type":
            written = parts(written)[0]
        if text_of(written) == "testing.T":
            return DUMMY_HANDLE
        kind = self._types.get(text_of(written)) or written
        elements = parts(field(node, "body") or node)
        if kind is not None and kind.type.endswith(("slice_type", "array_type")):
            return terms.listing([self._element(part, field(kind, "element")) for part in elements])
        if kind is not None and kind.type == "map_type":
            keyed = [parts(part) for part in elements if part.type == "keyed_element"]
            value_type = field(kind, "value")
            pairs = [terms.pair(self.lower(k), self._element(v, value_type)) for k, v in keyed]
            return Term("map", "", pairs)
        return self._struct(elements, kind)

    def _struct(self, elements: list[Node], kind: Node | None) -> Term:
        declared = []
        if kind and kind.type == "struct_type":
            declared = parts(parts(kind)[0])
        names = [
            text_of(name)
            for declaration in declared
            for name in filter(_is_named, declaration.children_by_field_name("name"))
        ]
        pairs = []
        for position, element in enumerate(elements):
            key = next(iter(names[position:]), str(position))
            if element.type == "keyed_element":
                key = text_of(parts(element)[0])
                element = parts(element)[1]
            pairs.append(terms.pair(terms.text(key), self._element(element, None)))
        is_complete = bool(names) or all(part.type == "keyed_element" for part in elements)
        if is_complete:
            return Term("map", "struct", pairs)
        return Term("map", "", pairs)

    def _element(self, node: Node, kind: Node | None) -> Term:
        inner = node
        if node.type == "literal_element" and parts(node):
            inner = parts(node)[0]
        if inner.type == "literal_value":
            return self._literal(inner, kind)
        return self.lower(inner)

    def _function(self, node: Node) -> Term:
        """A method's receiver stands among its decorators."""
        receiver = self._parameters(field(node, "receiver"))
        parameters = self._parameters(field(node, "parameters"))
        title = text_of(field(node, "name"))
        if node.type == "method_declaration":
            owner = re.findall(r"\w+", text_of(field(node, "receiver")))[-1:]
            receiver = [*(receiver or [NOTHING]), *map(terms.text, owner)]
            title = f".{title}"
        body = terms.Body(lambda: self.block(field(node, "body")))
        return terms.function(title, parameters, body, receiver)

    def _parameters(self, node: Node | None) -> list[Term]:
        found = []
        for declaration in parts(node):
            names = self._each(filter(_is_named, declaration.children_by_field_name("name")))
            if declaration.type == "variadic_parameter_declaration":
                names = [terms.operator("spread", name) for name in names]
            found += names
        return found

    def _assignment(self, node: Node) -> Term:
        target = self.lower(field(node, "left"))
        value = self.lower(field(node, "right"))
        sign = text_of(field(node, "operator"))
        if sign.removesuffix("="):
            value = terms.operator(sign.removesuffix("="), target, value)
        if not sign:
            return terms.assign(target, value)
        return Term("assign", "again", [target, value])

    def _step(self, node: Node) -> Term:
        target = self._first(node)
        return Term("assign", "again", [target, terms.operator("step", target)])

    def _loop(self, node: Node) -> Term:
        body = self.block(field(node, "body"))
        clause = next((part for part in parts(node) if part.type == "range_clause"), None)
        if clause is None:
            return Term("loop", "", [NOTHING, Term("other", "turns"), body])
        target = terms.listing(self._each(parts(field(clause, "left"))))
        source = terms.operator("entries", self.lower(field(clause, "right")))
        return Term("loop", "", [target, source, body])

    def _switch(self, node: Node) -> Term:
        subject = self.lower(field(node, "value"))
        cases = [part for part in parts(node) if part.type.endswith("_case")]
        rest = terms.block([])
        # The `if` is built from its last `else` upward, and that is the default wherever it stands.
        cases.sort(key=_is_the_last_resort)
        for case in reversed(cases):
            body = self._sequence(part for part in parts(case) if part.type == "statement_list")
            if _is_the_last_resort(case) and not rest.parts:
                rest = body
                continue
            values = self._each(parts(field(case, "value"))) or [self._first(case)]
            if received := self._received(case):
                body = terms.block([received, *body.parts])
                values = [terms.operator("receives", received.parts[1])]
            if subject != NOTHING:
                values = [terms.operator("==", subject, value) for value in values]
            condition = values[0]
            if len(values) > 1:
                condition = terms.operator("or", *values)
            rest = terms.block([placed(terms.branch(condition, body, rest), case)])
        return rest

    def _received(self, case: Node) -> Term | None:
        """The assignment in a `select`'s `case got := <-results`."""
        communication = field(case, "communication")
        if communication is None or field(communication, "left") is None:
            return None
        target = self.lower(field(communication, "left"))
        return terms.assign(target, self.lower(field(communication, "right")))


def _is_the_last_resort(case: Node) -> bool:
    """The default, or the case in which a `select` gives up waiting."""
    gives_up = re.search(_TIME_OUT, text_of(field(case, "communication"))) is not None
    return case.type == "default_case" or gives_up


def _is_named(node: Node) -> bool:
    """The commas between names belong to the same field of the grammar."""
    return node.is_named
