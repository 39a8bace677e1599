"""What can be known of a Python expression without running it."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Mapping
from typing import Any

from heal_check.languages import conditions
from heal_check.languages.conditions import CI_VALUE, SOMETIMES, UNKNOWN, When
from heal_check.languages.files import Files
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module
from heal_check.languages.python.skips import machine

Known = Mapping[str, Any]
"""Values for local names, and for attributes under keys such as `.nodeid`."""

_MAX_DEPTH = 12
_SHORT_DEFINITION = 600
_DECIDABLE = (
    rb"(?:=|return) (?:True|False|[01])\b|environ|getenv"
    rb"""|\A\w+ = [\[({]\s*["'\d]|return \w+ (?:==|!=|in|not in) """
)
"""A flag, a look at the environment, a list of literals, or a test of an argument."""
_ARITHMETIC_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_TODAY = r"[\w.]*\.(?:now|today|utcnow)\(.*\)\.year"


class Values:
    """Evaluates the expressions of one module. What it cannot tell is UNKNOWN."""

    def __init__(self, module: Module, known: Known | None = None, depth: int = 0) -> None:
        self._module = module
        self._known = known or {}
        self._depth = depth

    def _deeper(self) -> Values:
        return Values(self._module, self._known, self._depth + 1)

    def when(self, node: ast.expr) -> When:
        """Whether a condition holds."""
        if self._depth > _MAX_DEPTH:
            return SOMETIMES
        inner = self._deeper()
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return inner.when(node.operand).negated()
        if isinstance(node, ast.BoolOp):
            return inner._logic(node)
        if isinstance(node, ast.Compare):
            signs = (syntax.COMPARISON_SIGNS[type(sign)] for sign in node.ops)
            lefts = (node.left, *node.comparators)
            return conditions.every(map(inner._compare, lefts, signs, node.comparators))
        if isinstance(node, ast.NamedExpr):
            return inner.when(node.value)
        if isinstance(node, ast.Lambda):
            return conditions.ALWAYS  # Nothing calls it, and a function is true.
        if isinstance(node, ast.Call) and node.args and self._module.dotted(node.func) == "bool":
            return inner.when(node.args[0])
        definition = self._definition(node)
        if definition:
            values, expression = definition
            return values.when(expression)
        return conditions.truth(inner.value(node))

    def matches(self, subject: ast.expr, case: ast.match_case) -> When:
        """Whether a `case` takes the subject of its `match`."""
        patterns = [case.pattern]
        if isinstance(case.pattern, ast.MatchOr):
            patterns = case.pattern.patterns
        answers = []
        for pattern in patterns:
            if isinstance(pattern, ast.MatchValue):
                answers.append(self._compare(subject, "==", pattern.value))
            elif isinstance(pattern, ast.MatchAs) and pattern.pattern is None:
                answers.append(conditions.ALWAYS)
            else:
                answers.append(SOMETIMES)
        if case.guard:
            return conditions.some(answers).both(SOMETIMES)
        return conditions.some(answers)

    def _logic(self, node: ast.BoolOp) -> When:
        sides = [self.when(side) for side in node.values]
        if isinstance(node.op, ast.And):
            return conditions.every(sides)
        if _has_opposites(node.values):
            return conditions.ALWAYS
        return conditions.some(sides)

    def _compare(self, left: ast.expr, sign: str, right: ast.expr) -> When:
        first = self.value(left)
        if isinstance(first, str) and self._module.dotted(right) == "os.environ":
            is_set = conditions.truth(self._environment(first))
            if sign == "not in":
                return is_set.negated()
            return is_set
        return conditions.compare(first, sign, self.value(right))

    def argument(self, node: ast.expr) -> Any:
        """The value that a function receives, which may be that of a condition."""
        if isinstance(node, ast.BoolOp | ast.Compare | ast.UnaryOp):
            return conditions.as_value(self.when(node))
        return self.value(node)

    def value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if self._depth > _MAX_DEPTH:
            return UNKNOWN
        definition = self._definition(node)
        if definition:
            values, expression = definition
            return values.value(expression)
        inner = self._deeper()
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return inner._all(node.elts)
        if isinstance(node, ast.Dict) and node.keys and all(node.keys):
            return inner._all([key for key in node.keys if key])
        if isinstance(node, ast.Name | ast.Attribute):
            return self._named(node)
        if isinstance(node, ast.Subscript):
            return inner._subscript(node)
        if isinstance(node, ast.Call):
            return inner._call(node)
        if isinstance(node, ast.BinOp):
            sign = _ARITHMETIC_SIGNS.get(type(node.op), "")
            return conditions.calculate(inner.value(node.left), sign, inner.value(node.right))
        return UNKNOWN

    def _all(self, nodes: list[ast.expr]) -> Any:
        items = [self.value(node) for node in nodes]
        if UNKNOWN in items:
            return UNKNOWN
        return items

    def _named(self, node: ast.Name | ast.Attribute) -> Any:
        key = node.id if isinstance(node, ast.Name) else f".{node.attr}"
        if key in self._known:
            return self._known[key]
        if conditions.is_ci_name(key.lstrip(".")):
            return CI_VALUE
        if key in (".name", ".id") and ast.unparse(node) in self._known:
            return self._known[ast.unparse(node)]
        if key == ".year" and re.fullmatch(_TODAY, ast.unparse(node)):
            return self._of_machine("datetime.now.year")
        return self._of_machine(self._module.dotted(node))

    def _of_machine(self, dotted: str) -> Any:
        return machine.value(dotted, self._module)

    def _subscript(self, node: ast.Subscript) -> Any:
        subject = self._module.dotted(node.value)
        if subject == "os.environ":
            return self._environment(self.value(node.slice))
        if subject == "sys.version_info" and ast.unparse(node.slice) == "0":
            return self._of_machine("sys.version_info.major")
        if subject == "sys.version_info" and ast.unparse(node.slice) in (":2", ":3"):
            return self._of_machine(subject)
        return UNKNOWN

    def _environment(self, name: Any, default: Any = None, *_: Any) -> Any:
        if not isinstance(name, str):
            return UNKNOWN
        if conditions.is_ci_variable(name):
            return CI_VALUE
        if self._module.files.lacks(name):
            return default
        return UNKNOWN

    def _call(self, node: ast.Call) -> Any:
        name = self._module.dotted(node.func)
        method = name.rpartition(".")[2]
        arguments = [self.value(argument) for argument in node.args[:2]]
        if not arguments and conditions.is_ci_name(method):
            return CI_VALUE
        if arguments and name in ("os.getenv", "os.environ.get"):
            return self._environment(*arguments, *(self.value(k.value) for k in node.keywords))
        if arguments and name in ("str", "int", "len", "set", "frozenset", "list", "tuple"):
            return _converted(name, arguments[0])
        if name in ("datetime.date", "datetime.datetime") and len(node.args) >= 3:
            return self._all(node.args[:3])
        if arguments and method == "find_spec" and is_absent(arguments[0], self._module.files):
            return None
        if method == "get_closest_marker" and arguments and ".keywords" in self._known:
            return _closest_marker(arguments[0], self._known[".keywords"])
        if method == "get" and len(arguments) == 1 and isinstance(node.func, ast.Attribute):
            return self._entry(node.func.value, node.args[0])
        is_text_method = method in ("lower", "upper", "strip", "startswith", "endswith")
        if is_text_method and isinstance(node.func, ast.Attribute):
            return _text_method(self.value(node.func.value), method, arguments)
        return self._of_machine(name)

    def _entry(self, table: ast.expr, asked: ast.expr) -> Any:
        """What a dictionary that is written out has for a case. It may gain other keys later."""
        if isinstance(asked, ast.Constant):
            return UNKNOWN  # That is a setting, which another file may change.
        key = self.value(asked)
        values = self
        if definition := self._definition(table):
            values, table = definition
        if not isinstance(table, ast.Dict) or key is UNKNOWN:
            return UNKNOWN
        for written, value in zip(table.keys, table.values, strict=True):
            if written and values._deeper().value(written) == key:
                return values._deeper().value(value)
        return UNKNOWN

    def _definition(self, node: ast.expr) -> tuple[Values, ast.expr] | None:
        """What a constant is set to, or what a function of one line returns, here or elsewhere."""
        if isinstance(node, ast.Call) and (node.args or node.keywords) and not self._known:
            return None  # With no values to hand over, following the call would decide little.
        reference = syntax.callee(node)
        if not isinstance(reference, ast.Name | ast.Attribute) or self._is_local(reference):
            return None
        name = syntax.name_of(reference)
        if not name or name in self._module.imports:
            name = self._module.dotted(reference)
        origin = self._module.origin(name, _may_be_decided)
        if origin is None:
            return None
        known: Known = {}
        function = origin.module.definitions.get(origin.name)
        if not isinstance(node, ast.Call):
            expression = _constant(origin.module, origin.name)
        elif isinstance(function, ast.FunctionDef):
            expression = _result_of(function)
            known = dict.fromkeys(syntax.parameters(function), UNKNOWN)
            known = {**known, **self._deeper().bound(node, function, is_method=False)}
        else:
            return None
        if expression is None or (origin.module is not self._module and _is_empty(expression)):
            return None
        values = Values(origin.module, known, self._depth + 1)
        is_followed = isinstance(node, ast.Call) or origin.module is not self._module
        if is_followed and self._says_ci(name) and values.when(expression) == SOMETIMES:
            return None  # Its code cannot be read, so its name has the last word.
        return values, expression

    @staticmethod
    def _says_ci(dotted: str) -> bool:
        return conditions.is_ci_name(dotted.rpartition(".")[2])

    def _is_local(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return syntax.name_of(node) in self._known

    def bound(self, call: ast.Call, function: syntax.Function, *, is_method: bool) -> Known:
        """The parameters of a function whose values are known in this call."""
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return {}
        names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
        given: dict[str | None, ast.expr] = {}
        if None not in syntax.keywords(call):
            defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
            given.update(pair for pair in defaults if isinstance(pair[1], ast.Constant))
        given.update(zip(names[1:] if is_method else names, call.args, strict=False))
        given.update(syntax.keywords(call))
        constant = set(syntax.parameters(function)) - set(syntax.assigned_in(function))
        return {
            name: self.argument(node) for name, node in given.items() if name and name in constant
        }


def is_absent(module_name: Any, files: Files) -> bool:
    """Whether nothing provides the package of a module."""
    if not isinstance(module_name, str):
        return False
    package = module_name.partition(".")[0]
    return package not in sys.stdlib_module_names and files.lacks(package)


def _converted(function: str, value: Any) -> Any:
    if function == "len":
        if isinstance(value, str | list):
            return len(value)
        return UNKNOWN
    if function == "str" and type(value) is int:
        return str(value)
    if function != "int":
        return value
    if isinstance(value, int | str) and str(value).isdecimal():
        return int(value)
    return UNKNOWN


def _has_opposites(sides: list[ast.expr]) -> bool:
    """Whether some conditions include both `x` and `not x`."""
    denied = [
        ast.dump(side.operand)
        for side in sides
        if isinstance(side, ast.UnaryOp) and isinstance(side.op, ast.Not)
    ]
    return bool(denied) and any(ast.dump(side) in denied for side in sides)


def _closest_marker(name: Any, keywords: list[str]) -> Any:
    if name is UNKNOWN:
        return UNKNOWN
    return name in keywords or None


def _text_method(subject: Any, method: str, arguments: list[Any]) -> Any:
    if not arguments and subject is CI_VALUE:
        return subject
    if not isinstance(subject, str):
        return UNKNOWN
    if not method.endswith("with"):
        if arguments:
            return UNKNOWN
        return getattr(subject, method)()
    if arguments and isinstance(arguments[0], str):
        return getattr(subject, method)(arguments[0])
    if arguments and isinstance(arguments[0], list):
        return getattr(subject, method)(tuple(map(str, arguments[0])))
    return UNKNOWN


def _may_be_decided(path: str, statement: bytes, files: Files) -> bool:
    if len(statement) > _SHORT_DEFINITION or not files.trusts_constants_of(path):
        return False
    if files.machine:
        return True
    return re.search(_DECIDABLE, statement) is not None


def _constant(module: Module, name: str) -> ast.expr | None:
    """A module-level name's value, unless something may change it later."""
    value = module.variables.get(name)
    if value is None or name in module.imports:
        return None
    word = re.escape(name).encode()
    rebinds = rb"global [\w, ]*\b%s\b" % word
    mutates = rb"\b%s(?:\.(?:append|add|extend|update|remove|pop|clear)\(|\[.*\] =)" % word
    if re.search(rebinds + b"|" + mutates, module.source.data):
        return None
    return value


def _is_empty(node: ast.expr) -> bool:
    """A helper module's `None` or empty list is there for other modules to fill."""
    return ast.unparse(node) in ("None", "[]", "''")


def _result_of(function: ast.FunctionDef) -> ast.expr | None:
    """What a function returns, if that is all that it does."""
    body = function.body
    if ast.get_docstring(function) is not None:
        body = body[1:]
    if len(body) == 1 and isinstance(body[0], ast.Return):
        return body[0].value
    return None
