"""Early returns, which are the only way for a Rust test to skip itself while it runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages import conditions
from heal_check.languages.conditions import ALWAYS, CI_VALUE, SOMETIMES, When
from heal_check.languages.files import Files
from heal_check.languages.rust import attributes
from heal_check.languages.rust.attributes import Configuration
from heal_check.languages.treesitter import field, parts, raw, text_of

_VARIABLE = r'(?:::)?(?:std::)?(?:env::var(?:_os)?|option_env!)\("(\w+)"\)(.*)'


class Exit(NamedTuple):
    statement: Node
    """The `return`, or the `if` that holds it."""
    when: When
    condition: str


def exits(body: Node, configuration: Configuration, files: Files) -> Iterator[Exit]:
    """The ways in which the statements of a test's own block leave it early, and pass."""
    if body.type != "block" or b"return" not in raw(body):
        return
    for statement in parts(body)[:-1]:
        node = parts(statement)[0] if statement.type == "expression_statement" else statement
        if _passes(node):
            yield Exit(statement, ALWAYS, "")
        elif node.type == "if_expression" and _ends_in_a_pass(field(node, "consequence")):
            test = field(node, "condition")
            yield Exit(statement, _holds(test, configuration, files), text_of(test))
        elif node.type == "let_declaration" and _ends_in_a_pass(field(node, "alternative")):
            yield Exit(statement, SOMETIMES, text_of(field(node, "value")))


def _passes(node: Node) -> bool:
    return re.fullmatch(rb"return(?: Ok\(\(\)\))?;?", raw(node)) is not None


def _ends_in_a_pass(block: Node | None) -> bool:
    return any(_passes(statement) for statement in parts(block)[-1:])


def _holds(node: Node | None, configuration: Configuration, files: Files) -> When:
    if node is None:
        return SOMETIMES
    spelled = text_of(node)
    sides = parts(node)
    operator = text_of(field(node, "operator"))
    if node.type == "parenthesized_expression":
        return _holds(sides[0], configuration, files)
    if node.type == "unary_expression" and spelled.startswith("!"):
        return _holds(sides[0], configuration, files).negated()
    if operator in ("&&", "||"):
        combine = conditions.every if operator == "&&" else conditions.some
        return combine(_holds(side, configuration, files) for side in sides)
    if node.type == "boolean_literal":
        return When(spelled == "true")
    if node.type == "macro_invocation" and spelled.startswith("cfg!"):
        return configuration.holds(attributes.parse(spelled.replace("!", "", 1)))
    variable = re.fullmatch(_VARIABLE, "".join(spelled.split()))
    if variable:
        return _asks_environment(variable[1], variable[2], files)
    is_ci = re.fullmatch(r"[\w:]+(?:\(\))?", spelled) and conditions.is_ci_query(
        re.sub(":+", ".", spelled.removesuffix("()"))
    )
    if is_ci:
        return conditions.ON_CI
    return SOMETIMES


def _asks_environment(name: str, question: str, files: Files) -> When:
    """`question` is what follows the look-up, such as `.is_ok()`."""
    is_set = SOMETIMES
    if conditions.is_ci_variable(name):
        is_set = conditions.ON_CI
    elif files.lacks(name):
        is_set = conditions.NEVER
    if question in (".is_ok()", ".is_some()"):
        return is_set
    if question in (".is_err()", ".is_none()"):
        return is_set.negated()
    compared = re.fullmatch(r'[.\w()"]*(==|!=)[\w(]*"(\w*)"[.\w()]*', question)
    if compared and is_set.ci:
        return conditions.compare(CI_VALUE, compared[1], compared[2])
    return SOMETIMES
