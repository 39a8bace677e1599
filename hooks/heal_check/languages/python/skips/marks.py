"""What Python's decorators and mark expressions do, through the project's own helpers."""

import ast

from heal_check.languages.conditions import ALWAYS, SKIPS, SOMETIMES, When, some
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Methods, Module, may_skip, mentions_skipping
from heal_check.languages.python.skips.rules import SKIP, Rule, marks_at
from heal_check.languages.python.skips.values import Known, Values
from heal_check.languages.python.skips.walk import Walk
from heal_check.languages.unparsed import Unparsed
from heal_check.model.source import Edit, Mark

_MAX_DEPTH = 6
# Anywhere in a name, since a project may hand the module on: `from .compat import unittest`.
_UNITTEST = frozenset(("unittest", "unittest2"))


def body_marks(
    module: Module,
    function: syntax.Function,
    known: Known | None = None,
    methods: Methods | None = None,
) -> list[Mark]:
    """The marks among the statements of a test."""
    if all(map(_is_inert, function.body)):
        return []  # Following the flow is most of what an audit costs.
    return Walk(module, rules_of, known, methods).function(function)


def _is_inert(node: ast.stmt) -> bool:
    """Whether a statement is an assertion, or an assignment that calls nothing."""
    if isinstance(node, ast.Assign):
        return not isinstance(node.value, ast.Call | ast.Await)
    return isinstance(node, ast.Assert)


def support_marks(
    module: Module,
    function: syntax.Function,
    known: Known | None = None,
    methods: Methods | None = None,
) -> list[Mark]:
    """The marks in a fixture, a hook or a set-up method, where an early return is none."""
    return Walk(module, rules_of, known, methods, depth=1).function(function)


def module_marks(module: Module) -> list[Mark]:
    """The skips that run when a module is imported."""
    walk = Walk(module, rules_of, depth=1)
    walk.block(module.tree.body, ALWAYS, "")
    return skips_among(walk.marks)


def skips_among(marks: list[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.kind in SKIPS]


def decorator_marks(module: Module, node: syntax.Definition) -> list[Mark]:
    marks = []
    for decorator in node.decorator_list:
        rules = rules_of(module, decorator)
        if rules:
            at_sign = module.source.data.rindex(b"@", 0, module.start(decorator))
            edit = module.source.removal(at_sign, module.end(decorator))
            marks += marks_at(module, decorator, rules, ALWAYS, edit)
    return marks


def listed_marks(module: Module, node: ast.expr, when: When, whole: Edit | None) -> list[Mark]:
    """The marks in a `pytestmark` or `marks=` value. `whole` lifts all of it."""
    if not isinstance(node, ast.List | ast.Tuple) or len(node.elts) < 2:
        return marks_at(module, node, rules_of(module, node), when, whole)
    marks = []
    for index, item in enumerate(node.elts):
        # An item goes with the comma after it, and the last one with the comma before it.
        if index + 1 < len(node.elts):
            edit = (module.start(item), module.start(node.elts[index + 1]), b"")
        else:
            edit = (module.end(node.elts[index - 1]), module.end(item), b"")
        marks += marks_at(module, item, rules_of(module, item), when, edit)
    return marks


def rules_of(module: Module, node: ast.expr) -> list[Rule]:
    """What a mark expression does, through lists, variables and wrappers."""
    return _Reader(module, {}, 0).rules(node)


class _Reader:
    def __init__(self, module: Module, known: Known, depth: int) -> None:
        self._module = module
        self._known = known
        self._values = Values(module, known)
        self._depth = depth

    def _deeper(self) -> "_Reader":
        return _Reader(self._module, self._known, self._depth + 1)

    def rules(self, node: ast.expr) -> list[Rule]:
        if self._depth > _MAX_DEPTH:
            return []
        if isinstance(node, ast.List | ast.Tuple | ast.BinOp | ast.Starred):
            items = [item for item in ast.iter_child_nodes(node) if isinstance(item, ast.expr)]
            return [rule for item in items for rule in self._deeper().rules(item)]
        if isinstance(node, ast.IfExp):
            return self._choice(node)
        call = None
        # A call that has a dotted name, such as one of getattr(), only names the mark.
        if isinstance(node, ast.Call) and not self._module.dotted(node):
            call = node
            node = node.func
        rule = self._well_known(self._module.dotted(node), call)
        if rule:
            return [rule]
        return self._deeper()._indirect(node, call)

    def _choice(self, node: ast.IfExp) -> list[Rule]:
        test = self._values.when(node.test)
        condition = ast.unparse(node.test)
        return [
            Rule(rule.kind, rule.when.both(when), condition)
            for branch, when in ((node.body, test), (node.orelse, test.negated()))
            for rule in self._deeper().rules(branch)
        ]

    def _well_known(self, dotted: str, call: ast.Call | None) -> Rule | None:
        owner, _, name = dotted.rpartition(".")
        if not self._module.files.markers.isdisjoint((name, dotted)):
            return SKIP
        if name in ("flaky", "retry"):
            return Rule("retry", ALWAYS, _spelled(call))
        if name == "SkipTest" and call is None:
            return SKIP  # As a decorator, it leaves an exception where the test was.
        if name == "nottest" and owner.partition(".")[0] == "nose":
            return SKIP  # It sets `__test__ = False`.
        if owner.endswith("mark"):
            return self._pytest_mark(name, call)
        if not _UNITTEST.isdisjoint(owner.split(".")):
            return self._unittest_decorator(name, _conditions(call))
        if dotted.startswith("django.test.") and name.startswith("skip"):
            return Rule("skip", SOMETIMES, _spelled(call))
        return None

    def _pytest_mark(self, name: str, call: ast.Call | None) -> Rule | None:
        given = _conditions(call)
        if name == "skip" or (name in ("skipif", "xfail") and not given):
            return SKIP
        if name in ("skipif", "xfail"):
            when = some(map(self._pytest_condition, given))
            return Rule("skip", when, " ".join(map(ast.unparse, given)))
        if name == "parametrize" and len(given) > 1 and not syntax.items(given[1]):
            return SKIP  # pytest skips a test that has no cases.
        return None

    def _pytest_condition(self, node: ast.expr) -> When:
        """pytest evaluates a condition that is given as a string."""
        code = syntax.string_of(node)
        if code is None:
            return self._values.when(node)
        try:
            (statement,) = syntax.parse(code.strip().encode()).body
        except (Unparsed, ValueError):
            return ALWAYS  # pytest reports an error, so the test does not run either.
        if isinstance(statement, ast.Expr):
            return self._values.when(statement.value)
        return SOMETIMES

    def _unittest_decorator(self, name: str, given: list[ast.expr]) -> Rule | None:
        if name in ("skip", "expectedFailure"):
            return SKIP
        if name not in ("skipIf", "skipUnless") or not given:
            return None
        when = self._values.when(given[0])
        if name == "skipUnless":
            when = when.negated()
        return Rule("skip", when, ast.unparse(given[0]))

    def _indirect(self, node: ast.expr, call: ast.Call | None) -> list[Rule]:
        """A mark that the project defines: a variable, or a decorator of its own."""
        if isinstance(node, ast.Call):
            return self.rules(node)
        if isinstance(node, ast.Attribute) and node.attr == "with_args":
            return self.rules(node.value)
        name = syntax.name_of(node)
        if not name or name in self._module.imports:
            name = self._module.dotted(node)
        origin = self._module.origin(name, may_skip)
        if origin is None:
            return []
        home, name = origin
        value = home.variables.get(name)
        if value:
            rules = _Reader(home, {}, self._depth).rules(value)
            cited = home.with_comments(value)
            return [rule._replace(cited=f"{rule.cited}\n{cited}") for rule in rules]
        function = home.definitions.get(name)
        if not isinstance(function, syntax.Function):
            return []
        known = self._values.bound(call, function, is_method=False) if call else {}
        reader = _Reader(home, known, self._depth)
        rules = home.files.once(
            ("decorator", function, repr(known), self._depth),
            lambda: reader._decorator(function, is_returned=False),
        )
        return [Rule(rule.kind, rule.when, name) for rule in rules]

    def _decorator(self, function: syntax.Function, *, is_returned: bool) -> list[Rule]:
        """A decorator may return a mark, a stand-in for the test that skips, or a decorator."""
        walk = Walk(self._module, rules_of, self._known, depth=1)
        own_marks = walk.function(function)
        rules = []
        if is_returned:
            rules = [Rule("skip", SKIPS[mark.kind]) for mark in skips_among(own_marks)]
        if self._depth > _MAX_DEPTH:
            return rules
        inner = _Reader(self._module, walk.known, self._depth + 1)
        for result, when in walk.results:
            rules += [rule.under(when) for rule in inner._result(result, function)]
        return rules

    def _result(self, result: ast.expr, decorator: syntax.Function) -> list[Rule]:
        name = syntax.name_of(result)
        for node in reversed(list(syntax.statements(decorator.body))):
            if isinstance(node, syntax.Function) and node.name == name:
                return self._decorator(node, is_returned=True)
        returned = self._module.definitions.get(name)
        if name in self._known or not isinstance(returned, syntax.Function):
            return self.rules(result)
        if mentions_skipping(self._module.content(returned)):
            return self._decorator(returned, is_returned=True)
        return []


def _conditions(call: ast.Call | None) -> list[ast.expr]:
    if call is None:
        return []
    return [*call.args, *(word.value for word in call.keywords if word.arg == "condition")]


def _spelled(call: ast.Call | None) -> str:
    if call is None:
        return ""
    return ast.unparse(call)
