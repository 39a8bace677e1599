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
_COMBINED = {"&&": conditions.every, "||": conditions.some}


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
        node = statement
        if statement.type == "expression_statement":
            node = parts(statement)[0]
        if _passes(node):
            yield Exit(statement, ALWAYS, "")
        elif node.type == "if_expression" and _ends_in_a_pass(field(node, "consequence")):
            test = field(node, "condition")
            yield Exit(statement, _holds(test, configuration, files), text_of(test))
        elif node.type == "let_declaration" and _ends_in_a_pass(field(node, "alternative")):
            yield Exit(statement, _binds(node, files).negated(), text_of(field(node, "value")))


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
        return _COMBINED[operator](_holds(side, configuration, files) for side in sides)
    if node.type == "let_condition":
        return _binds(node, files)
    if node.type == "macro_invocation" and spelled.startswith("cfg!"):
        return configuration.holds(attributes.parse(spelled.replace("!", "", 1)))
    return _plainly_holds(node, files)


def _binds(node: Node, files: Files) -> When:
    """Whether the pattern matches in a `let Ok(x) = env::var("NAME")`."""
    variable = re.fullmatch(_VARIABLE, text_of(field(node, "value")))
    pattern = re.fullmatch(r"(Ok|Some|Err)\(\w+\)|None", text_of(field(node, "pattern")))
    if variable is None or variable[2] or pattern is None:
        return SOMETIMES
    return _asks_environment(variable[1], f".is_{(pattern[1] or 'none').lower()}()", files)


def _constant(name: Node) -> str:
    """The value of a `const` flag in a block around its use, or nothing."""
    block = name.parent
    while block:
        for item in parts(block):
            if item.type == "const_item" and raw(field(item, "name")) == raw(name):
                # An attribute before it may make it one of several.
                previous = item.prev_named_sibling
                if previous is None or previous.type != "attribute_item":
                    return text_of(field(item, "value"))
        block = block.parent
    return ""


def _plainly_holds(node: Node, files: Files) -> When:
    spelled = text_of(node)
    if node.type == "identifier":
        spelled = _constant(node) or spelled
    if spelled in ("true", "false"):
        return When(spelled == "true")
    numbers = re.fullmatch(r"(\d+) *([=!]=|[<>]=?) *(\d+)", spelled)
    if numbers:
        return conditions.compare(int(numbers[1]), numbers[2], int(numbers[3]))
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
    has_no_default = "_or" not in question and '""' not in question
    if compared and is_set == conditions.NEVER and has_no_default:
        return When(compared[1] == "!=")
    return SOMETIMES
