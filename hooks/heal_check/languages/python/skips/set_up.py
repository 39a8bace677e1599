"""The skips that reach a test through the set-up functions of its module and its classes."""

import ast
from collections.abc import Iterable, Sequence

from heal_check.languages.declared import elsewhere
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Method, Methods, Module
from heal_check.languages.python.skips.inheritance import Ancestor
from heal_check.languages.python.skips.marks import skips_among, support_marks
from heal_check.languages.python.skips.values import Known
from heal_check.model.source import Mark

SET_UP = (
    "setUp",
    "setUpClass",
    "setUpTestData",
    "asyncSetUp",
    "setup_method",
    "setup_class",
    "setup",
    "setUpModule",
    "setup_module",
    "setup_function",
)
TEST_NAME = "_testMethodName"
"""The attribute in which unittest tells a set-up method which test is next."""


def functions_in(module: Module, body: Sequence[ast.stmt]) -> dict[str, Method]:
    statements = syntax.statements(body)
    functions = [node for node in statements if isinstance(node, syntax.Function)]
    return {node.name: Method(module, node) for node in functions}


def of_module(functions: Methods) -> list[Method]:
    return [functions[name] for name in SET_UP if name in functions]


def of_class(ancestry: Sequence[Ancestor]) -> list[Method]:
    """The set-up methods that run. An overridden one does only if its override calls it."""
    found = []
    defined = [functions_in(module, node.body) for module, node in reversed(ancestry)]
    for name in SET_UP:
        for method in (methods[name] for methods in defined if name in methods):
            found.append(method)
            if f".{name}(".encode() not in method.module.content(method.node):
                break
    return found


def marks(
    module: Module, set_up: Iterable[Method], methods: Methods, known: Known | None = None
) -> list[Mark]:
    """The skips in some set-up functions, for the tests of a module."""
    found: list[Mark] = []
    for home, node in set_up:
        skips = skips_among(support_marks(home, node, known, methods))
        found += skips if home is module else map(elsewhere, skips)
    return found


def loader_marks(module: Module) -> list[Mark]:
    """A `load_tests` that only returns an empty suite leaves every test of its module out."""
    loader = module.definitions.get("load_tests")
    if loader is None or len(loader.body) > 1 or not isinstance(loader.body[0], ast.Return):
        return []
    if not ast.unparse(loader.body[0]).endswith(("TestSuite()", "suiteClass()")):
        return []
    return [Mark("config", loader.lineno, "a load_tests that returns no test")]
