"""The statements by which pytest and unittest skip a test, or a hook leaves it out."""

import ast
from collections.abc import Sequence

from heal_check.languages.conditions import ALWAYS, SOMETIMES, every
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module
from heal_check.languages.python.skips.rules import SKIP, Rule
from heal_check.languages.python.skips.values import Values, is_absent
from heal_check.model.source import Edit

EXPECTING = ("raises", "assertRaises", "assertRaisesRegex", "assertRaisesMessage", "assert_raises")
"""The context managers whose block must raise the exception that they are given."""
_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "_pytest.outcomes.skip")
_DESELECTING = ("items.remove", "items.pop", "items.clear", "deselected.append")


def of_raise(module: Module, node: ast.Raise) -> list[Rule]:
    if node.exc is None:
        return []
    name = module.dotted(syntax.callee(node.exc))
    if _is_skip_exception(name) or name in _SKIP_CALLS:
        return [SKIP]
    return []


def of_call(module: Module, name: str, call: ast.Call, *, in_hook: bool) -> list[Rule]:
    method = name.rpartition(".")[2]
    if name in _SKIP_CALLS or method == "skipTest" or method in module.files.markers:
        return [SKIP]
    if in_hook and name in _DESELECTING:
        return [SKIP]
    if method != "importorskip":
        return []
    if not call.args:
        return [Rule("skip", SOMETIMES)]
    if is_absent(syntax.string_of(call.args[0]), module.files):
        return [Rule("skip", ALWAYS, ast.unparse(call.args[0]))]
    return [Rule("skip", SOMETIMES, ast.unparse(call.args[0]))]


def of_hook_assignment(node: ast.Assign, value: ast.expr, values: Values) -> list[Rule]:
    """`items[:] = [...]` with a filter, and the rewriting of an outcome."""
    target = node.targets[0]
    if isinstance(target, ast.Attribute) and target.attr in ("outcome", "exitstatus"):
        return [Rule("swallow", ALWAYS, ast.unparse(node))]
    replaces_items = isinstance(target, ast.Subscript) and syntax.name_of(target.value) == "items"
    if replaces_items and isinstance(value, ast.ListComp):
        kept = every(values.when(test) for test in value.generators[0].ifs)
        return [Rule("skip", kept.negated(), ast.unparse(value))]
    return []


def expects_a_skip(module: Module, call: ast.Call, body: Sequence[ast.stmt]) -> bool:
    """Whether `pytest.raises(...)` or its like catches the exception by which its block skips."""
    expected = [*call.args[:1], *syntax.keywords(call).values()][:1]
    names = [module.dotted(item) for node in expected for item in syntax.items(node)]
    if any(_is_skip_exception(name) or name == "BaseException" for name in names):
        return True
    if "Exception" in names:
        # unittest's skip is an Exception. pytest's is not, so that tests cannot catch it by chance.
        calls = [node for part in body for node in ast.walk(part) if isinstance(node, ast.Call)]
        return not any(module.dotted(node.func) in _SKIP_CALLS for node in calls)
    # An exception that is held in a variable may be anything.
    return any(not name.rpartition(".")[2][:1].isupper() for name in names)


def _is_skip_exception(name: str) -> bool:
    if name.rpartition(".")[2] in ("SkipTest", "Skipped", "XFailed", "OutcomeException"):
        return True
    return name.endswith(("skip.Exception", "xfail.Exception"))


def removal(module: Module, node: ast.stmt, body: Sequence[ast.stmt]) -> Edit:
    """The edit that takes a statement out of its block, which may not be left empty."""
    start = module.start(node)
    end = module.end(node)
    if len(body) > 1 and node in body:
        return module.source.removal(start, end, b"pass")
    return start, end, b"pass"
