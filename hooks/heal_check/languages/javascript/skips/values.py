"""What can be known of a JavaScript expression without running it."""

import re
from typing import Any

from tree_sitter import Node

from heal_check.languages import conditions
from heal_check.languages.conditions import (
    CI_VALUE,
    NOW,
    SOMETIMES,
    THIS_YEAR,
    TODAY,
    UNKNOWN,
    When,
    Where,
)
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips.scope import Binding, Scope
from heal_check.languages.treesitter import field, parts, raw, text_of

_MAX_DEPTH = 10
_KEYWORDS = {"true": True, "false": False, "null": None, "undefined": None}
_SIGNS = {"===": "==", "!==": "!="} | {sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=")}
_NAMES = ("identifier", "shorthand_property_identifier")
_ENVIRONMENTS = ("process.env", "import.meta.env", "Bun.env")
_SET_BY_VITE = ("MODE", "BASE_URL", "PROD", "DEV", "SSR", "TEST")
_MODES = ("process.env.NODE_ENV", "import.meta.env.MODE")
"""Jest, Vitest and Bun set these to "test". A project may also run its tests under other values."""
_DATE = r"""new Date\(["'](\d{4})-(\d\d)-(\d\d)[^()]*\)"""
_CLOCKS = {"Date.now()": NOW, "new Date()": TODAY, "new Date().getFullYear()": THIS_YEAR}
_SEARCHES: dict[str, Where] = {"includes": "anywhere", "startsWith": "start", "endsWith": "end"}
_PLATFORMS = {"linux": "linux", "darwin": "darwin", "windows": "win32"}


def when(node: Node, scope: Scope, depth: int = 0) -> When:
    """Whether a condition holds."""
    if depth > _MAX_DEPTH:
        return SOMETIMES
    node = syntax.bare(node)
    if node.type == "unary_expression" and syntax.operator(node) == "!":
        return when(parts(node)[0], scope, depth + 1).negated()
    if node.type == "binary_expression":
        return _binary(node, scope, depth + 1)
    if node.type == "ternary_expression":
        test, then, otherwise = (when(part, scope, depth + 1) for part in parts(node))
        return test.both(then).either(test.negated().both(otherwise))
    if node.type == "call_expression" and syntax.arguments(node):
        return _call(node, scope, depth + 1)
    binding = _definition(node, scope)
    if binding:
        found = when(binding.value, binding.scope, depth + 1)
        is_own_constant = binding.scope is scope and node.type in _NAMES
        if found != SOMETIMES or is_own_constant:
            return found
    return conditions.truth(_plain_value(node, scope))


def _call(node: Node, scope: Scope, depth: int) -> When:
    callee = field(node, "function") or node
    argument = syntax.arguments(node)[0]
    if raw(callee) == b"Boolean":
        return when(argument, scope, depth)
    owner, method = syntax.member(callee) or (None, "")
    if owner is None or (method not in _SEARCHES and method != "has"):
        return SOMETIMES
    wanted = _value(argument, scope, depth)
    whole = _value(owner, scope, depth)
    if isinstance(whole, str) and method in _SEARCHES:
        return conditions.has_text(whole, _SEARCHES[method], wanted)
    named = _definition(owner, scope)
    if named is None:
        return _is_among(wanted, owner, scope, depth)
    # A list that has a name may be filled later, so only what is already in it is sure.
    found = _is_among(wanted, named.value, named.scope, depth)
    if found.holds:
        return found
    return SOMETIMES


def _is_among(wanted: Any, group: Node, scope: Scope, depth: int) -> When:
    """Whether an array or a set that is written out has a value."""
    group = syntax.bare(group)
    if group.type == "new_expression" and text_of(field(group, "constructor")) == "Set":
        group = next(iter(parts(field(group, "arguments"))), group)
    if group.type != "array":
        return SOMETIMES
    options = (_value(item, scope, depth) for item in parts(group))
    return conditions.some(conditions.compare(wanted, "==", option) for option in options)


def _binary(node: Node, scope: Scope, depth: int) -> When:
    operator = syntax.operator(node)
    left, right = parts(node)
    if operator == "&&":
        return when(left, scope, depth).both(when(right, scope, depth))
    if operator == "||" and raw(right) == b"!" + raw(left):
        return conditions.ALWAYS
    if operator in ("||", "??"):
        return when(left, scope, depth).either(when(right, scope, depth))
    if operator == "in" and text_of(right) in _ENVIRONMENTS:
        return conditions.truth(_variable(text_of(right), syntax.string(left) or "", scope))
    if operator not in _SIGNS:
        return SOMETIMES
    first = _value(left, scope, depth)
    second = _value(right, scope, depth)
    asks_for_the_mode = text_of(left) in _MODES or text_of(right) in _MODES
    if scope.files.machine and asks_for_the_mode and "test" in (first, second):
        first = second = "test"
    is_loose = operator in ("==", "!=") and CI_VALUE not in (first, second)
    if is_loose and type(first) is not type(second):
        return SOMETIMES  # JavaScript would convert one of them.
    return conditions.compare(first, _SIGNS[operator], second)


def _value(node: Node, scope: Scope, depth: int) -> Any:
    node = syntax.bare(node)
    if depth > _MAX_DEPTH:
        return UNKNOWN
    if node.type == "binary_expression" and syntax.operator(node) in ("+", "-", "*"):
        left, right = (_value(side, scope, depth + 1) for side in parts(node))
        return conditions.calculate(left, syntax.operator(node), right)
    if node.type == "binary_expression" and syntax.operator(node) in ("??", "||"):
        given, default = parts(node)
        if _value(given, scope, depth + 1) is None:
            return _value(default, scope, depth + 1)
    if node.type in ("unary_expression", "binary_expression"):
        # Only the truth of `a || b` is known, and not its value.
        is_on_ci = when(node, scope, depth + 1) == conditions.ON_CI
        if is_on_ci:
            return CI_VALUE
        return UNKNOWN
    binding = _definition(node, scope)
    if binding:
        return _value(binding.value, binding.scope, depth + 1)
    return _plain_value(node, scope)


def _plain_value(node: Node, scope: Scope) -> Any:
    """The value of a literal, or of something that the machine provides."""
    spelled = text_of(node)
    if spelled in _KEYWORDS:
        return _KEYWORDS[spelled]
    if node.type == "string" or (node.type == "template_string" and "${" not in spelled):
        return syntax.string(node)
    if node.type == "number":
        return _number(spelled)
    if date := re.fullmatch(_DATE, spelled):
        return [int(part) for part in date.groups()]
    machine = scope.files.machine
    if machine and spelled in ("process.platform", "os.platform()"):
        return _PLATFORMS[machine.system]
    if machine and spelled in _CLOCKS:
        return _CLOCKS[spelled]
    return _named_value(node, scope)


def _number(spelled: str) -> Any:
    try:
        if spelled.isdigit():
            return int(spelled)
        return float(spelled)
    except ValueError:
        return UNKNOWN


def _named_value(node: Node, scope: Scope) -> Any:
    name = ""
    access = syntax.member(node)
    if access and text_of(access[0]).endswith("env"):
        return _variable(text_of(access[0]), access[1], scope)
    owner, _, key = scope.members.get(text_of(node), "").rpartition(".")
    if owner in _ENVIRONMENTS and key.isidentifier():
        return _variable(owner, key, scope)
    if access:
        name = access[1]
    elif node.type == "identifier":
        name = text_of(node)
    elif node.type == "call_expression" and not syntax.arguments(node):
        name = text_of(field(node, "function")).rpartition(".")[2]
    if conditions.is_ci_name(name):
        return CI_VALUE
    return UNKNOWN


def _variable(environment: str, name: str, scope: Scope) -> Any:
    if conditions.is_ci_variable(name):
        return CI_VALUE
    if environment == "import.meta.env" and name in _SET_BY_VITE:
        return UNKNOWN
    if environment in _ENVIRONMENTS and scope.files.lacks(name):
        return None
    return UNKNOWN


def _definition(node: Node, scope: Scope) -> Binding | None:
    """What a constant is set to, or what a function of one line returns."""
    if node.type in (*_NAMES, "member_expression"):
        return scope.lookup(node)
    callee = field(node, "function")
    if node.type != "call_expression" or callee is None or syntax.arguments(node):
        return None
    function = scope.lookup(callee)
    if function is None or syntax.parameter_names(function.value):
        return None
    result = syntax.result_of(function.value)
    if result:
        return Binding(result, function.scope)
    return None
