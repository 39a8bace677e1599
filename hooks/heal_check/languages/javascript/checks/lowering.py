"""The syntax tree of JavaScript or TypeScript as terms."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from heal_check.languages.checks.placing import placed
from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import field, line_of, parts, text_of
from heal_check.model import terms
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, UNDEFINED, Term

_SIGNS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "!": "not"}
ASYNC = terms.name("async")
"""Stands among the decorators of an async function."""


def lower_file(path: str, source: bytes) -> Term:
    return _block(syntax.parse(path, source, lenient=True))


def _lower(node: Node | None) -> Term:
    if node is None:
        return NOTHING
    if convert := _CONVERTERS.get(node.type):
        return convert(node)
    return Term("other", node.type, _each(parts(node)))


def _each(nodes: Iterable[Node]) -> list[Term]:
    return [_lower(node) for node in nodes]


def _block(node: Node | None) -> Term:
    if node is None:
        return terms.block([])
    if node.type in ("program", "statement_block", "else_clause", "class_body"):
        return _sequence(parts(node))
    return _sequence([node])


def _sequence(nodes: Iterable[Node]) -> Term:
    return terms.block([placed(term, node) for node in nodes for term in _statements(node)])


def _statements(node: Node) -> Iterator[Term]:
    if node.type == "statement_block":
        yield _block(node)
    elif node.type == "import_statement":
        yield from _imports(node)
    elif node.type == "export_statement":
        yield from _exports(node)
    elif node.type in ("lexical_declaration", "variable_declaration"):
        for part in parts(node):
            yield terms.assign(_lower(field(part, "name")), _lower(field(part, "value")))
    elif node.type == "expression_statement" and parts(node):
        yield _as_statement(_lower(parts(node)[0]))
    elif not node.type.startswith(("type_", "interface_")):
        yield _lower(node)


def _as_statement(term: Term) -> Term:
    """`a && b()` and `a ? b() : c()` are an `if` in another spelling."""
    if term.is_operator("void"):
        return term.parts[0]
    if term.is_operator("and", "?"):
        condition, *sides = term.parts
        return terms.branch(condition, *(terms.block([side]) for side in sides))
    if term.is_operator("or"):
        return terms.branch(terms.operator("not", term.parts[0]), terms.block(term.parts[1:]))
    return term


def _imports(node: Node) -> Iterator[Term]:
    module = syntax.string(field(node, "source")) or ""
    clauses = [part for part in parts(node) if part.type == "import_clause"]
    for part in parts(next(iter(clauses), None)):
        if part.type == "identifier":
            yield terms.imported(text_of(part), module, f"default {text_of(part)}")
        elif part.type == "namespace_import":
            yield terms.imported(text_of(parts(part)[0]), module)
        else:
            yield from _specifiers(part, module)


def _specifiers(clause: Node, module: str) -> Iterator[Term]:
    for specifier in parts(clause):
        original = text_of(field(specifier, "name"))
        yield terms.imported(text_of(field(specifier, "alias")) or original, module, original)


def _exports(node: Node) -> Iterator[Term]:
    if declaration := field(node, "declaration"):
        yield from _statements(declaration)
    elif value := field(node, "value"):
        yield terms.assign(terms.name("default"), _lower(value))
    elif module := syntax.string(field(node, "source")):
        for clause in parts(node):
            if clause.type == "export_clause":
                yield from _specifiers(clause, module)


def _number(node: Node) -> Term:
    digits = text_of(node).replace("_", "").removesuffix("n")
    try:
        if digits.startswith(("0x", "0o", "0b")) or digits.isdigit():
            return terms.number(int(digits, 0))
        return terms.number(float(digits))
    except ValueError:
        return Term("other", digits)


def _template(node: Node) -> Term:
    pieces = []
    for part in parts(node):
        if part.type == "template_substitution":
            pieces += _each(parts(part))
        else:
            pieces.append(terms.text(text_of(part)))
    return terms.operator("template", *pieces)


def _table(template: Node) -> Term:
    """The table of a tagged `each`: a line of headings, and then a value for each cell."""
    headings = text_of(template).strip("` \t\r\n").partition("\n")[0].split("|")
    keys = [terms.text(heading.strip()) for heading in headings]
    cells = [_first(part) for part in parts(template) if part.type == "template_substitution"]
    rows = [cells[start : start + len(keys)] for start in range(0, len(cells), len(keys))]
    return terms.listing([Term("map", "", list(map(terms.pair, keys, row))) for row in rows])


def _call(node: Node) -> Term:
    callee = _lower(field(node, "function") or field(node, "constructor"))
    given = field(node, "arguments")
    if given is None or given.type != "template_string":
        arguments = [_argument(callee, part) for part in parts(given)]
    elif callee.name == "each":
        arguments = [_table(given)]
    else:
        arguments = [_lower(given)]
    return terms.call(callee, *arguments).at(line_of(node), node.end_point[0] + 1)


def _argument(callee: Term, node: Node) -> Term:
    """A pattern reads as its text, except where it is compared as an object."""
    if node.type == "regex" and re.search(r"(?i)^toBe$|equal$|^eql$", callee.name):
        return terms.call(terms.name("RegExp"), _lower(node))
    return _lower(node)


def _member(node: Node) -> Term:
    return terms.member(_lower(field(node, "object")), text_of(field(node, "property")))


def _subscript(node: Node) -> Term:
    owner = _lower(field(node, "object"))
    key = _lower(field(node, "index"))
    if key.kind == "text":
        return terms.member(owner, key.value)
    return Term("index", "", [owner, key])


def _operation(node: Node) -> Term:
    sign = text_of(field(node, "operator"))
    operation = terms.operator(_SIGNS.get(sign, sign), *_each(parts(node)))
    # `== null` is the usual way to ask for either of JavaScript's two empty values.
    if sign in ("==", "!=") and {NULL, UNDEFINED}.isdisjoint(operation.parts):
        return terms.operator("coerced", operation)
    return operation


def _key(node: Node | None) -> Term:
    if node is not None and node.type in ("computed_property_name", "number"):
        if parts(node):
            return _first(node)
        return _lower(node)
    return terms.text(syntax.string(node) or text_of(node))


def _object(node: Node) -> Term:
    entries = []
    for part in parts(node):
        if part.type in ("pair", "pair_pattern"):
            entries.append(terms.pair(_key(field(part, "key")), _lower(field(part, "value"))))
        elif part.type in ("spread_element", "rest_pattern"):
            entries.append(_lower(part))
        else:
            value = _lower(part)
            entries.append(terms.pair(terms.text(value.value), value))
    return Term("map", "", entries)


def _defaulted(node: Node) -> Term:
    target = _lower(field(node, "left") or field(node, "pattern"))
    default = field(node, "right") or field(node, "value")
    if default is None or target.kind != "name":
        return target
    return Term("keyword", target.value, [_lower(default)])


def _function(node: Node) -> Term:
    parameters = _each(node.children_by_field_name("parameter") or parts(field(node, "parameters")))
    body = field(node, "body")
    if body is None or body.type == "statement_block":
        block: Term = terms.Body(lambda: _block(body))
    else:
        block = terms.block([placed(Term("exit", "return", [_lower(body)]), body)])
    decorators = [ASYNC for child in node.children if child.type == "async"]
    title = text_of(field(node, "name"))
    return terms.function(title, parameters, block, decorators)


def _class(node: Node) -> Term:
    bases = []
    for heritage in parts(node):
        if heritage.type == "class_heritage":
            bases += [_lower(field(part, "value") or part) for part in parts(heritage)]
    members = _block(field(node, "body"))
    title = text_of(field(node, "name"))
    return Term("class", title, [terms.listing(bases), members, terms.listing([])])


def _assignment(node: Node) -> Term:
    target = _lower(field(node, "left"))
    value = _lower(field(node, "right"))
    if sign := text_of(field(node, "operator")):
        value = terms.operator(sign.removesuffix("="), target, value)
    return Term("assign", "again", [target, value])


def _update(node: Node) -> Term:
    target = _first(node)
    return Term("assign", "again", [target, terms.operator("step", target)])


def _if(node: Node) -> Term:
    def side(name: str) -> Term:
        block = _block(field(node, name))
        is_braced = len(block.parts) == 1 and block.parts[0].kind == "block"
        if not is_braced:
            return block
        return block.parts[0]

    return terms.branch(_lower(field(node, "condition")), side("consequence"), side("alternative"))


def _switch(node: Node) -> Term:
    subject = _lower(field(node, "value"))
    rest = terms.block([])
    for case in reversed(parts(field(node, "body"))):
        statements = case.children_by_field_name("body")
        body = _sequence(part for part in statements if part.type != "break_statement")
        if value := field(case, "value"):
            condition = terms.operator("==", subject, _lower(value))
            body = terms.block([placed(terms.branch(condition, body, rest), case)])
        rest = body
    return rest


def _loop(node: Node) -> Term:
    source = _lower(field(node, "right") or field(node, "condition"))
    if source == FALSE:
        source = terms.listing([])
    return Term("loop", "", [_lower(field(node, "left")), source, _block(field(node, "body"))])


def _try(node: Node) -> Term:
    blocks = [_block(field(node, "body")), _block(field(field(node, "finalizer"), "body"))]
    if handler := field(node, "handler"):
        variable = text_of(field(handler, "parameter"))
        body = _block(field(handler, "body"))
        blocks.append(Term("handler", variable, [terms.listing([]), body]))
    return Term("try", "", blocks)


def _first(node: Node) -> Term:
    return _lower(next(iter(parts(node)), None))


def _name(node: Node) -> Term:
    return terms.name(text_of(node))


_CONVERTERS: dict[str, Callable[[Node], Term]] = {
    "identifier": _name,
    "this": _name,
    "import": _name,
    "shorthand_property_identifier": _name,
    "shorthand_property_identifier_pattern": _name,
    "string": lambda node: terms.text(syntax.string(node) or ""),
    "regex": lambda node: terms.text(text_of(field(node, "pattern"))),
    "jsx_text": lambda node: terms.text(text_of(node).strip()),
    "property_identifier": lambda node: Term("other", text_of(node)),
    "template_string": _template,
    "number": _number,
    "true": lambda node: TRUE,
    "false": lambda node: FALSE,
    "null": lambda node: NULL,
    "undefined": lambda node: UNDEFINED,
    "parenthesized_expression": _first,
    "as_expression": _first,
    "satisfies_expression": _first,
    "non_null_expression": _first,
    "await_expression": lambda node: terms.operator("await", _first(node)),
    "spread_element": lambda node: terms.operator("spread", _first(node)),
    "rest_pattern": lambda node: terms.operator("spread", _first(node)),
    "call_expression": _call,
    "new_expression": _call,
    "member_expression": _member,
    "subscript_expression": _subscript,
    "binary_expression": _operation,
    "unary_expression": _operation,
    "ternary_expression": lambda node: terms.operator("?", *_each(parts(node))),
    "array": lambda node: terms.listing(_each(parts(node))),
    "array_pattern": lambda node: terms.listing(_each(parts(node))),
    "object": _object,
    "object_pattern": _object,
    "assignment_pattern": _defaulted,
    "object_assignment_pattern": _defaulted,
    "required_parameter": _defaulted,
    "optional_parameter": _defaulted,
    **dict.fromkeys(syntax.FUNCTIONS, _function),
    "class": _class,
    "class_declaration": _class,
    "assignment_expression": _assignment,
    "augmented_assignment_expression": _assignment,
    "update_expression": _update,
    "if_statement": _if,
    "switch_statement": _switch,
    "for_in_statement": _loop,
    "for_statement": _loop,
    "while_statement": _loop,
    "do_statement": _loop,
    "try_statement": _try,
    "throw_statement": lambda node: Term("raise", "", [_first(node)]),
    "return_statement": lambda node: Term("exit", "return", _each(parts(node))),
    "break_statement": lambda node: Term("exit", "break"),
    "continue_statement": lambda node: Term("exit", "continue"),
}
