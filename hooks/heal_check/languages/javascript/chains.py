"""Reads the callee of a test declaration, such as `it.skip.each(table)` or `(ci ? it.skip : it)`, through aliases."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of

_TESTS, _SUITES = ("it", "test", "specify"), ("describe", "suite", "context")
_DISABLING = ("skip", "failing", "fails", "fixme", "fail")
_NEUTRAL = (
    "each",
    "for",
    "concurrent",
    "sequential",
    "serial",
    "parallel",
    "shuffle",
    "extend",
    "skipIf",
    "runIf",
    "prop",
)
_WRAPPER = r"(?:it|test|describe)(?:[A-Z_]\w*)|\w+(?:It|Test|Describe)"
Edit = tuple[int, int, bytes]


class Modifier(NamedTuple):
    kind: str
    when: When = ALWAYS
    edit: Edit | None = None
    condition: str = ""


class Chain(NamedTuple):
    is_suite: bool
    root: Node
    """Where `.skip` would go after."""
    modifiers: tuple[Modifier, ...] = ()
    guessed: bool = False
    """It is known by its looks alone, so it counts only with a title and a function."""

    def plus(self, *modifiers: Modifier) -> Chain:
        return self._replace(modifiers=(*self.modifiers, *modifiers))

    def under(self, when: When, condition: str) -> Chain:
        kept = (m for m in self.modifiers if m.kind != "only" or when == ALWAYS)
        return self._replace(
            modifiers=tuple(
                Modifier(m.kind, m.when.both(when), None, condition + m.condition) for m in kept
            )
        )


class Chains:
    def __init__(self, markers: Collection[str]) -> None:
        self.markers = markers
        self.constants: dict[str, Node | None] = {}
        """The value of each name that has just one. Functions count."""
        self._imported: dict[str, str] = {}

    def learn(self, statement: Node) -> None:
        if statement.type == "export_statement" and (
            declaration := field(statement, "declaration")
        ):
            statement = declaration
        if statement.type == "import_statement" and b" as " in raw(statement):
            names = (node for node in descendants(statement) if node.type == "import_specifier")
            self._imported |= {
                text_of(field(name, "alias")): text_of(field(name, "name")) for name in names
            }
        elif statement.type == "function_declaration":
            self.constants[text_of(field(statement, "name"))] = statement
        elif statement.type in ("lexical_declaration", "variable_declaration"):
            fixed = raw(statement).startswith(b"const")
            for declarator in parts(statement):
                name, value = text_of(field(declarator, "name")), field(declarator, "value")
                literal = value is not None and not value.named_children
                self.constants[name] = (
                    value if (fixed or not literal) and name not in self.constants else None
                )

    def when(self, node: Node) -> When:
        return syntax.when(node, self.constants)

    def read(self, node: Node, depth: int = 0) -> Chain | None:
        node = syntax.bare(node)
        if depth > 8:
            return None
        if node.type == "identifier":
            return self._name(node, depth + 1)
        if node.type == "ternary_expression":
            test, *branches = parts(node)
            holds, chains = self.when(test), [self.read(branch, depth + 1) for branch in branches]
            sides = [
                c.under(w, text_of(test))
                for c, w in zip(chains, (holds, holds.negated()), strict=True)
                if c
            ]
            return (
                sides[0]
                ._replace(root=node.parent or node)
                .plus(*(m for side in sides[1:] for m in side.modifiers))
                if sides
                else None
            )
        if node.type == "call_expression":
            return self._call(node, depth + 1)
        return self._member(node, depth + 1) if syntax.member(node) else None

    def _name(self, node: Node, depth: int) -> Chain | None:
        name = self._imported.get(text_of(node), text_of(node))
        plain = name[1:] if name[1:] in (*_TESTS, *_SUITES) and name[0] in "xf" else name
        value = self.constants.get(text_of(node))
        inner = value and (
            self._wrapped(value, depth)
            if value.type in syntax.FUNCTIONS
            else self.read(value, depth)
        )
        if name in self.markers:
            return Chain("describe" in name.lower(), node, (Modifier("skip"),))
        if inner and (not inner.guessed or inner.modifiers):
            default = b"describe" if inner.is_suite else b"it"
            edit = (
                (node.start_byte, node.end_byte, default)
                if value and value.type not in syntax.FUNCTIONS
                else None
            )
            return inner._replace(
                root=node,
                modifiers=tuple(
                    m._replace(edit=edit if m.when.holds else None) for m in inner.modifiers
                ),
            )
        if plain in _TESTS or plain in _SUITES:
            edit = node.start_byte, node.end_byte, plain.encode()
            return Chain(
                plain in _SUITES,
                node,
                (Modifier("skip" if name[0] == "x" else "only", ALWAYS, edit),) * (plain != name),
            )
        return (
            Chain("describe" in name.lower(), node, guessed=True)
            if re.fullmatch(_WRAPPER, name)
            else None
        )

    def _wrapped(self, function: Node, depth: int) -> Chain | None:
        """A local wrapper such as `(name, fn) => it.skip(name, fn)`.

        With several ways through it, skips are conditional.
        """
        if len(raw(function)) > 1500:
            return None
        calls = [
            node
            for node in descendants(function)
            if node.type == "call_expression" and passes_title_on(node, function)
        ]
        chains = [
            chain
            for call in calls
            if (callee := field(call, "function")) and (chain := self.read(callee, depth + 2))
        ]
        if not chains:
            return None
        straight = len(chains) == 1 and not re.search(rb"\bif\b|&&|\|\|", raw(function))
        modifiers = [
            m
            for chain in chains
            for m in chain.under(ALWAYS if straight else SOMETIMES, "").modifiers
        ]
        return chains[0]._replace(modifiers=tuple(modifiers))

    def _member(self, node: Node, depth: int) -> Chain | None:
        owner, name = syntax.member(node) or (node, "")
        chain = self.read(owner, depth)
        if chain is None and owner.type == "identifier":
            if name in (*_TESTS, *_SUITES) and text_of(owner) in (
                "vitest",
                "jest",
                "mocha",
                "global",
                "globalThis",
            ):
                return Chain(name in _SUITES, node)
            chain = (
                Chain(False, owner, guessed=True)
                if name in ("skip", "only") or name in self.markers
                else None
            )
        if chain is None:
            return None
        edit = owner.end_byte, node.end_byte, b""
        if name in _DISABLING or name in self.markers or text_of(node) in self.markers:
            return chain.plus(Modifier("skip", ALWAYS, edit))
        if name in ("only", "todo"):
            return chain.plus(Modifier(name, ALWAYS, edit))
        if name == "describe":
            return chain._replace(is_suite=True, root=node)
        return (
            chain._replace(root=node)
            if name in ("serial", "parallel", "concurrent")
            else chain
            if name in _NEUTRAL
            else None
        )

    def _call(self, node: Node, depth: int) -> Chain | None:
        callee, arguments = field(node, "function"), parts(field(node, "arguments"))
        access = syntax.member(callee) if callee else None
        if (
            callee
            and not access
            and callee.type == "identifier"
            and re.fullmatch(r"(?:it|test|describe)\w*(?:If|When|Unless)", text_of(callee))
        ):
            return Chain(
                text_of(callee).startswith("describe"),
                node,
                (Modifier("skip", SOMETIMES, None, text_of(node)),),
                True,
            )
        chain = self.read(access[0], depth) if access else None
        if access is None or chain is None or access[1] not in _NEUTRAL:
            return None
        if access[1] in ("skipIf", "runIf") and arguments:
            holds = (
                self.when(arguments[0])
                if access[1] == "skipIf"
                else self.when(arguments[0]).negated()
            )
            return chain.plus(
                Modifier(
                    "skip", holds, (access[0].end_byte, node.end_byte, b""), text_of(arguments[0])
                )
            )
        is_empty = (
            access[1] in ("each", "for")
            and arguments
            and arguments[0].type == "array"
            and not parts(arguments[0])
        )
        return (
            chain.plus(Modifier("skip"))
            if is_empty
            else chain._replace(guessed=False, root=node)
            if access[1] == "extend"
            else chain
        )


def passes_title_on(call: Node, function: Node) -> bool:
    """Whether a call's title is one of the enclosing function's parameters, as in a wrapper around `it`."""
    first = next(iter(parts(field(call, "arguments"))), None)
    if first is None or first.type not in ("identifier", "spread_element"):
        return False
    parameters = raw(field(function, "parameters") or field(function, "parameter"))
    return raw(first).lstrip(b".") in (*re.findall(rb"[\w$]+", parameters), b"arguments")
