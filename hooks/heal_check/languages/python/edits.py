"""What an edit to Python did, apart from debug output and functions that never ran."""

import ast
import re
import sys
from collections.abc import Collection

from heal_check.languages.python.syntax import Function, parse

_LEVELS = "debug|info|warning|warn|error|exception|critical|log|trace|setLevel|addHandler"
_DEBUG_CALL = re.compile(
    r"(?:builtins\.|rich\.|pprint\.)?p?print|(?:pprint\.)?pp|(?:icecream\.)?ic"
    r"|sys\.(?:__)?std(?:out|err)(?:__)?\.(?:write|flush)|traceback\.print_\w+"
    r"|logging\.basicConfig"
    rf"|(?i:(?:.*[._])?(?:log|logger|logging|get_?logger\(.*\)))\.(?:{_LEVELS})"
)
_GET_LOGGER = re.compile(r"(?:\w+\.)?get_?[Ll]ogger")
_DEBUG_MODULES = frozenset(("icecream", "logging", "pprint", "rich"))
# A decorator runs at import. These ones do nothing there that another function could notice.
_INERT_DECORATOR = re.compile(
    r"(?:pytest\.)?mark\..*|property|staticmethod|classmethod"
    r"|(?:functools\.)?(?:cache|cached_property|lru_cache).*"
)


def behaviour(path: str, source: bytes, ran: Collection[str] | None = None) -> object:
    module = _Reducer(ran).visit(parse(source))
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    return ast.dump(_UnusedSetUp(used).visit(module))


def _is_debug_call(call: ast.Call) -> bool:
    """A print into any file but the standard streams is the program's own work."""
    files = [ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == "file"]
    if any(not re.fullmatch(r"(?:sys\.)?_*std(?:out|err)_*", file) for file in files):
        return False
    return _DEBUG_CALL.fullmatch(ast.unparse(call.func)) is not None


class _Reducer(ast.NodeTransformer):
    """Drops debug output, docstrings, and the functions that did not run."""

    def __init__(self, ran: Collection[str] | None) -> None:
        self._ran = ran

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant):
            return None
        if isinstance(node.value, ast.Call) and _is_debug_call(node.value):
            return None
        return node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(node.value)  # Without the prefix that it was written with.

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return self._block(node)

    def visit_For(self, node: ast.For) -> ast.AST | None:
        return self._block(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        return self._function(node)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST | None:
        return self._function(node)

    def _block(self, node: ast.If | ast.For) -> ast.AST | None:
        """A condition or a loop that holds only debug output is debug output too."""
        self.generic_visit(node)
        if node.body or node.orelse:
            return node
        return None

    def _function(self, node: Function) -> ast.AST | None:
        if self._ran is None or node.name in self._ran:
            return self.generic_visit(node)
        if all(_INERT_DECORATOR.fullmatch(ast.unparse(each)) for each in node.decorator_list):
            return None
        node.body = []
        return node


class _UnusedSetUp(ast.NodeTransformer):
    """Drops the imports and loggers that only the dropped code needed."""

    def __init__(self, used: set[str]) -> None:
        self._used = used

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        node.names = [alias for alias in node.names if self._counts(alias.name, alias)]
        if node.names:
            return node
        return None

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        module = node.module or ""
        if node.level:
            module = ""  # A relative import is the project's own, whatever its name.
        node.names = [alias for alias in node.names if self._counts(module, alias)]
        if node.names:
            return node
        return None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        if isinstance(node.value, ast.Call) and _GET_LOGGER.fullmatch(ast.unparse(node.value.func)):
            return None
        return node

    def _counts(self, module: str, alias: ast.alias) -> bool:
        """Importing the standard library has no effect of its own, but other modules may."""
        package = module.partition(".")[0]
        if package in _DEBUG_MODULES:
            return False
        if package not in sys.stdlib_module_names or package == "__future__":
            return True
        return alias.name == "*" or (alias.asname or alias.name).partition(".")[0] in self._used
