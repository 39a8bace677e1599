"""The skips, retries and early returns among the statements of a test, a suite or a hook."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, SOMETIMES
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips import flow, values
from heal_check.languages.javascript.skips.chains import Modifier
from heal_check.languages.javascript.skips.scope import Scope
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, parts, raw, text_of
from heal_check.model.source import Edit

Found = tuple[Node, Modifier]
_HOOKS = ("before", "beforeAll", "beforeEach", "setup", "suiteSetup")
_NOTABLE = rb"[Ss]kip|fixme|\.todo\(|\.fail\(|pending\(|return|retr[iy]|catch"
_MAX_HELPERS = 2


def of_suite(block: Node, function: Node | None, scope: Scope, source: Source) -> list[Found]:
    """What the statements and hooks of a suite or a file do to the tests in it."""
    return list(_Body(block, function, scope, source).of_suite())


def of_test(block: Node, function: Node | None, scope: Scope, source: Source) -> list[Found]:
    context = syntax.parameter_names(function)[:1]
    hands_context_on = any(f"({name}".encode() in raw(block) for name in context)
    if not hands_context_on and not re.search(_NOTABLE, raw(block)):
        return []
    return list(_Body(block, function, scope, source).of_test())


class _Body:
    def __init__(
        self, block: Node, function: Node | None, scope: Scope, source: Source, depth: int = 0
    ) -> None:
        self._block = block
        self._scope = scope
        self._source = source
        self._depth = depth
        self._context = syntax.parameter_names(function)
        """The names under which the runner may hand over the test's context."""

    def of_suite(self) -> Iterator[Found]:
        for reached in self._statements():
            found = self._of_call(reached)
            yield from found or self._of_hook(reached)

    def of_test(self) -> Iterator[Found]:
        last = parts(self._block)[-1:]
        for reached in self._statements():
            node, when, condition, whole = reached
            found = self._of_call(reached)
            if found:
                yield from found
            elif node.type == "return_statement" and node not in last:
                yield whole, Modifier("return", when, self._removal(whole), condition)
            elif node.type == "try_statement" and _swallows(node):
                yield node, Modifier("swallow", when)

    def _statements(self) -> Iterator[flow.Reached]:
        for reached in flow.reach(self._block, self._scope):
            reached = self._past_guard(reached)
            if flow.is_in_loop(reached.node, self._block):
                reached = reached._replace(when=reached.when.both(SOMETIMES))
            yield reached

    def _past_guard(self, reached: flow.Reached) -> flow.Reached:
        """The call in a statement such as `isCI && t.skip()`."""
        if reached.node.type != "expression_statement" or b"&&" not in raw(reached.node):
            return reached
        expression = parts(reached.node)[0]
        if syntax.operator(expression) != "&&":
            return reached
        test, call = parts(expression)
        when = reached.when.both(values.when(test, self._scope))
        return flow.Reached(call, when, reached.condition + text_of(test), reached.whole)

    def _removal(self, node: Node) -> Edit | None:
        if node == self._block or self._depth:
            return None
        if node.parent and node.parent.type in ("statement_block", "program"):
            return self._source.removal(node.start_byte, node.end_byte)
        return self._source.removal(node.start_byte, node.end_byte, b"{}")

    def _of_hook(self, reached: flow.Reached) -> Iterator[Found]:
        call = _call_in(reached.node)
        arguments = syntax.arguments(call)
        if not arguments or text_of(field(call, "function")).rpartition(".")[2] not in _HOOKS:
            return
        body = field(arguments[-1], "body")
        if body and re.search(_NOTABLE, raw(body)):
            for node, modifier in of_suite(body, arguments[-1], self._scope, self._source):
                yield node, modifier._replace(when=modifier.when.both(reached.when))

    def _of_call(self, reached: flow.Reached) -> list[Found]:
        call = _call_in(reached.node)
        callee = field(call, "function")
        if callee is None:
            return []
        arguments = syntax.arguments(call)
        own = self._modifier(callee, arguments)
        modifiers = [own] if own else self._of_helper(callee, arguments)
        found = []
        for modifier in modifiers:
            when = modifier.when.both(reached.when)
            condition = reached.condition + modifier.condition
            edit = self._removal(reached.whole)
            found.append((reached.whole, Modifier(modifier.kind, when, edit, condition)))
        return found

    def _of_helper(self, callee: Node, arguments: list[Node]) -> list[Modifier]:
        """The skips in a function of the project that is handed the test's context."""
        given = [text_of(argument) for argument in arguments[:1]]
        is_handed_context = given == ["this"] or (given and given == self._context[:1])
        if not is_handed_context or self._depth >= _MAX_HELPERS:
            return []
        helper = self._scope.lookup(callee)
        body = helper and field(helper.value, "body")
        if helper is None or body is None or b".skip(" not in raw(body):
            return []
        outer = dict(helper.scope.constants)
        helper.scope.constants |= dict.fromkeys(syntax.parameter_names(helper.value))
        inner = _Body(body, helper.value, helper.scope, self._source, self._depth + 1)
        skips = [modifier for _, modifier in inner.of_suite() if modifier.kind == "skip"]
        helper.scope.constants = outer
        return [modifier._replace(condition=text_of(callee)) for modifier in skips]

    def _modifier(self, callee: Node, arguments: list[Node]) -> Modifier | None:
        owner, name = syntax.member(callee) or (None, text_of(callee))
        subject = text_of(owner)
        first = next(iter(arguments), None)
        sets_retries = name == "configure" and first and "retries" in syntax.pairs(first)
        if name in ("retryTimes", "retries") or sets_retries:
            return Modifier("retry", ALWAYS, None, "".join(map(text_of, arguments)))
        if subject == "test.step" and name == "skip":
            return Modifier("skip", SOMETIMES, None, text_of(first))
        if not self._is_skip(subject, name, arguments):
            return None
        if first is None or syntax.string(first) is not None:
            return Modifier("skip")
        when = values.when(first, self._scope)
        return Modifier("skip", when, None, text_of(first))

    def _is_skip(self, subject: str, name: str, arguments: list[Node]) -> bool:
        if not subject:
            if name == "pending":
                # Jasmine's global, unless the file has something of its own by that name.
                return not self._scope.declares(name) and name not in self._context
            is_marker = name in self._scope.files.markers and len(arguments) < 2
            return is_marker or (name == "skip" and name in self._context)
        if subject in ("test", "test.info()", "it"):
            # Playwright's. With a title it declares a test instead, and so does any `it.skip(x)`.
            is_titled = arguments and (subject == "it" or syntax.string(arguments[0]) is not None)
            return name in ("skip", "fixme", "fail") and not is_titled and len(arguments) <= 2
        if subject == "testInfo" and subject in self._context:
            return name in ("skip", "fixme", "fail")
        if subject in self._context:
            # With a number it is some other `skip`, such as a query's.
            return name in ("skip", "todo") and all(item.type != "number" for item in arguments)
        return subject == "this" and name == "skip"


def _call_in(statement: Node) -> Node | None:
    """The call, if a statement is one."""
    node: Node | None = statement
    if statement.type in ("expression_statement", "return_statement"):
        node = next(iter(parts(statement)), None)
    if node is None or syntax.bare(node).type != "call_expression":
        return None
    return syntax.bare(node)


def _swallows(node: Node) -> bool:
    """Whether a `try` catches a failed assertion, and says nothing."""
    handler = field(node, "handler")
    if handler is None or not re.search(rb"expect|assert", raw(field(node, "body"))):
        return False
    return not re.search(rb"throw|expect|assert|fail|reject|done\(\w", raw(handler))
