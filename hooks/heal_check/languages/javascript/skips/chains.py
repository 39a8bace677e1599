"""Reads the callee of a declaration, such as `it.skip.each(table)` or `(ci ? it.skip : it)`."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips import values
from heal_check.languages.javascript.skips.imports import RUNNER_MODULES
from heal_check.languages.javascript.skips.scope import Binding, Scope
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of
from heal_check.model.source import Edit, MarkKind

_TESTS = ("it", "test", "specify")
_SUITES = ("describe", "suite", "context")
_RUNNERS = ("vitest", "jest", "mocha", "global", "globalThis")
_DISABLING = ("skip", "failing", "fails", "fixme", "fail", "expectFailure")
_SKIPS_IF = ("skipIf", "todoIf", "failingIf")
_RUNS_IF = ("runIf", "if")
_PREFIXES: dict[str, MarkKind] = {"x": "skip", "f": "only"}
_DETACHED: dict[str, MarkKind] = {"skip": "skip", "todo": "todo", "only": "only"}
_TABLES = ("each", "for")
_TAKES_SKIP = ("serial", "parallel", "concurrent")
"""`.skip` goes after these, and before any other part of a chain."""
FACTORIES = (*_TABLES, *_SKIPS_IF, *_RUNS_IF, "extend")
"""The methods that return the function which declares a test."""
_NEUTRAL = (*FACTORIES, *_TAKES_SKIP, "sequential", "shuffle", "prop")
_WRAPPER = r"(?:it|test|describe)(?:[A-Z_]\w*)|\w+(?:It|Test|Describe)"
_CONDITIONAL_WRAPPER = r"(?:it|test|describe)\w*(?:If|When|Unless)"
_STAND_IN = r"_*x?(?:it|test|describe|skip\w*)_*"
"""What an empty function is called that takes the place of `it`."""
_MAX_DEPTH = 8
_LONGEST_WRAPPER = 1500


class Modifier(NamedTuple):
    """A mark that is not yet tied to a line."""

    kind: MarkKind
    when: When = ALWAYS
    edit: Edit | None = None
    condition: str = ""


class Chain(NamedTuple):
    is_suite: bool
    root: Node
    """What `.skip` would go after."""
    modifiers: tuple[Modifier, ...] = ()
    guessed: bool = False
    """It is known by its looks alone, so it counts only with a title and a function."""
    table: Node | None = None
    """What `.each` was given."""

    def plus(self, *modifiers: Modifier) -> Chain:
        return self._replace(modifiers=(*self.modifiers, *modifiers))

    def under(self, when: When, condition: str) -> tuple[Modifier, ...]:
        """Its modifiers, if the chain is used only under a condition."""
        return tuple(
            Modifier(modifier.kind, modifier.when.both(when), None, condition + modifier.condition)
            for modifier in self.modifiers
            if modifier.kind != "only" or when == ALWAYS
        )


def read(node: Node, scope: Scope, depth: int = 0) -> Chain | None:
    """What a callee declares, through aliases and wrappers. None if it is no test or suite."""
    if depth > _MAX_DEPTH:
        return None
    node = syntax.bare(node)
    if node.type == "identifier":
        return _name(node, scope, depth + 1)
    if node.type == "ternary_expression":
        return _choice(node, scope, depth + 1)
    if node.type == "call_expression":
        return _call(node, scope, depth + 1)
    access = syntax.member(node)
    if access:
        return _member(node, *access, scope, depth + 1)
    if node.type == "subscript_expression":
        return _chosen_member(node, scope, depth + 1)
    return None


def _chosen_member(node: Node, scope: Scope, depth: int) -> Chain | None:
    """As in `it[broken ? "skip" : "concurrent"]`."""
    index = syntax.bare(parts(node)[-1])
    chain = read(parts(node)[0], scope, depth)
    if chain is None or index.type != "ternary_expression":
        return None
    test, *branches = parts(index)
    holds = values.when(test, scope)
    for branch, when in zip(branches, (holds, holds.negated()), strict=True):
        if syntax.string(branch) in _DISABLING:
            chain = chain.plus(Modifier("skip", when, None, text_of(test)))
    return chain


def _choice(node: Node, scope: Scope, depth: int) -> Chain | None:
    test, *branches = parts(node)
    holds = values.when(test, scope)
    chains = []
    modifiers: list[Modifier] = []
    for branch, when in zip(branches, (holds, holds.negated()), strict=True):
        chain = read(branch, scope, depth)
        if chain:
            chains.append(chain)
            modifiers += chain.under(when, text_of(test))
    if not chains:
        return None
    return chains[0]._replace(root=node.parent or node, modifiers=tuple(modifiers))


def _name(node: Node, scope: Scope, depth: int) -> Chain | None:
    name = scope.original(text_of(node))
    is_suite = "describe" in name.lower()
    if name in scope.files.markers:
        return Chain(is_suite, node, (Modifier("skip"),))
    aliased = _alias(node, scope, depth)
    if aliased:
        return aliased
    if name in _TESTS or name in _SUITES:
        return Chain(name in _SUITES, node)
    plain = name[1:]
    if name[:1] in _PREFIXES and (plain in _TESTS or plain in _SUITES):
        edit = (node.start_byte, node.end_byte, plain.encode())
        return Chain(plain in _SUITES, node, (Modifier(_PREFIXES[name[0]], ALWAYS, edit),))
    method = _detached_method(text_of(node), scope)
    if method in _DETACHED:
        return Chain(False, node, (Modifier(_DETACHED[method]),), guessed=True)
    if re.fullmatch(_WRAPPER, name):
        return Chain(is_suite, node, guessed=True)
    return None


def _detached_method(name: str, scope: Scope) -> str:
    """The method of `test` that a name stands for, as in `import { skip } from "node:test"`."""
    imported = scope.imports.get(name)
    if imported and imported.module == "node:test":
        return imported.name
    owner, _, method = scope.members.get(name, "").rpartition(".")
    if owner in _TESTS:
        return method
    return ""


def _alias(node: Node, scope: Scope, depth: int) -> Chain | None:
    """A name that the project has given to a chain, or to a function that wraps one."""
    binding = scope.lookup(node)
    if binding is None:
        return None
    edit = None
    if binding.value.type not in syntax.FUNCTIONS:
        inner = read(binding.value, binding.scope, depth)
        # An alias that always skips is lifted by writing the plain function in its place.
        edit = (node.start_byte, node.end_byte, b"it")
        if inner and inner.is_suite:
            edit = (node.start_byte, node.end_byte, b"describe")
    elif raw(field(binding.value, "body")) == b"{}" and re.fullmatch(_STAND_IN, text_of(node)):
        inner = Chain(b"describe" in raw(node), node, (Modifier("skip"),), guessed=True)
    else:
        inner = _wrapped(binding, depth)
    if inner is None or (inner.guessed and not inner.modifiers):
        return None
    modifiers = []
    for modifier in inner.modifiers:
        modifiers.append(modifier._replace(edit=edit if modifier.when.holds else None))
    return inner._replace(root=node, modifiers=tuple(modifiers))


def _wrapped(binding: Binding, depth: int) -> Chain | None:
    """A wrapper such as `(name, fn) => it.skip(name, fn)`."""
    function, scope = binding
    if len(raw(function)) > _LONGEST_WRAPPER:
        return None
    chains = []
    for node in descendants(function):
        callee = field(node, "function")
        if node.type == "call_expression" and callee and passes_title_on(node, function):
            chain = read(callee, scope, depth + 2)
            if chain:
                chains.append(chain)
    if not chains:
        return None
    when = ALWAYS
    if len(chains) > 1 or re.search(rb"\bif\b|&&|\|\|", raw(function)):
        when = SOMETIMES
    modifiers = [modifier for chain in chains for modifier in chain.under(when, "")]
    return chains[0]._replace(modifiers=tuple(modifiers))


def _member(node: Node, owner: Node, name: str, scope: Scope, depth: int) -> Chain | None:
    markers = scope.files.markers
    if name == "test" and text_of(owner) in scope.contexts:
        return Chain(False, node, guessed=True)  # A subtest of node:test.
    chain = read(owner, scope, depth)
    if chain is None and owner.type == "identifier":
        if _is_runner(text_of(owner), scope) and (name in _TESTS or name in _SUITES):
            return Chain(name in _SUITES, node)
        if name in ("skip", "only") or name in markers:
            chain = Chain(False, owner, guessed=True)
    if chain is None:
        return _alias(node, scope, depth)
    return _extended(chain, node, owner, name, markers)


def _is_runner(name: str, scope: Scope) -> bool:
    """Whether a name is a runner's whole module."""
    imported = scope.imports.get(name)
    if imported and imported.name in ("*", "default") and imported.module in RUNNER_MODULES:
        return True
    return name in _RUNNERS


def _extended(
    chain: Chain, node: Node, owner: Node, name: str, markers: frozenset[str]
) -> Chain | None:
    """A chain with one more member, or None if a test has no such member."""
    edit = (owner.end_byte, node.end_byte, b"")
    if name in _DISABLING or name in markers or text_of(node) in markers:
        return chain.plus(Modifier("skip", ALWAYS, edit))
    if name == "only":
        return chain.plus(Modifier("only", ALWAYS, edit))
    if name == "todo":
        return chain.plus(Modifier("todo", ALWAYS, edit))
    if name == "describe":
        return chain._replace(is_suite=True, root=node)
    if name in _TAKES_SKIP:
        return chain._replace(root=node)
    if name in _NEUTRAL:
        return chain
    return None


def _call(node: Node, scope: Scope, depth: int) -> Chain | None:
    callee = field(node, "function") or node
    access = syntax.member(callee)
    if access is None:
        return _from_factory(node, callee, scope, depth)
    owner, name = access
    if name not in _NEUTRAL:
        return None
    chain = read(owner, scope, depth)
    if chain is None:
        return None
    if name == "extend":
        return chain._replace(guessed=False, root=node)
    given = field(node, "arguments")
    if given and given.type != "template_string":
        given = next(iter(parts(given)), None)
    if given is None:
        return chain
    if name in _TABLES:
        return _with_table(chain, given)
    if name in _SKIPS_IF or name in _RUNS_IF:
        skips = values.when(given, scope)
        if name in _RUNS_IF:
            skips = skips.negated()
        edit = (owner.end_byte, node.end_byte, b"")
        return chain.plus(Modifier("skip", skips, edit, text_of(given)))
    return chain


def _from_factory(call: Node, callee: Node, scope: Scope, depth: int) -> Chain | None:
    """What a function of the project returns, such as `(ok) => (ok ? it : it.skip)`."""
    factory = scope.lookup(callee)
    result = factory and syntax.result_of(factory.value)
    if factory and result and syntax.bare(result).type == "ternary_expression":
        names = map(text_of, syntax.parameters(factory.value))
        arguments = (Binding(argument, scope) for argument in syntax.arguments(call))
        chain = read(result, factory.scope.given(dict(zip(names, arguments, strict=False))), depth)
        if chain:
            modifiers = [m._replace(condition=text_of(call)) for m in chain.modifiers]
            return Chain(chain.is_suite, call, tuple(modifiers), guessed=True)
    name = text_of(callee)
    if not re.fullmatch(_CONDITIONAL_WRAPPER, name):
        return None
    skip = Modifier("skip", SOMETIMES, None, text_of(call))
    return Chain(name.startswith("describe"), call, (skip,), guessed=True)


def _with_table(chain: Chain, table: Node) -> Chain:
    if table.type == "array" and not parts(table):
        return chain.plus(Modifier("skip"))
    return chain._replace(table=table)


def passes_title_on(call: Node, function: Node) -> bool:
    """Whether a call's title is a parameter of the function around it, as in a wrapper of `it`."""
    first = next(iter(syntax.arguments(call)), None)
    if first is None or first.type not in ("identifier", "spread_element"):
        return False
    return text_of(first).lstrip(".") in (*syntax.parameter_names(function), "arguments")
