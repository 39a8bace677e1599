"""Splits a shell command line into the simple commands that it would run. Text in quotes and heredocs stays text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Node

from heal_check.agents import indirect
from heal_check.languages import treesitter
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of
from heal_check.runners.commands import program_name, unwrapped

_SHELLS = ("sh", "bash", "zsh", "dash")
_MAX_DEPTH = 4
NOWHERE = -1
"""The offset of a word before which nothing can be put, since `eval` takes it out of other text."""


class Simple(NamedTuple):
    words: list[str]
    offsets: list[int]
    """Where each word starts in the whole line, in bytes. Inside `bash -c "..."`, as nearly as that can be told."""
    variables: dict[str, str]
    cwd: str
    writes: list[str]
    """The targets of its redirections."""

    @property
    def start(self) -> int:
        """The index of the program that is really run, past `env`, `timeout`, `uv run` and the like."""
        return max(unwrapped(self.words), default=0)

    @property
    def program(self) -> str:
        return program_name(self.words[self.start]) if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return self.words[self.start + 1 :]


def commands(
    line: str, cwd: str, variables: dict[str, str] | None = None, depth: int = 0
) -> list[Simple]:
    root = treesitter.parse(
        tree_sitter_bash.language, line.encode(errors="replace"), lambda _: True
    )
    return list(_Walk(cwd, dict(variables or {}), depth).visit(root))


class _Walk:
    def __init__(self, cwd: str, variables: dict[str, str], depth: int) -> None:
        self._cwd, self._variables, self._depth = cwd, variables, depth

    def visit(self, node: Node) -> Iterator[Simple]:
        if node.type == "command":
            yield from self._command(node)
        elif node.type == "variable_assignment":
            yield from self._substitutions(node)
            name, value = text_of(field(node, "name")), field(node, "value")
            self._variables = self._variables | {name: self._word(value)}
            if value and value.type == "array":
                self._variables[f"{name}[@]"] = "\0".join(
                    word for item in parts(value) for word in self._words(item)
                )
        elif node.type in ("subshell", "command_substitution", "process_substitution"):
            inner = _Walk(self._cwd, self._variables, self._depth)
            yield from (simple for child in parts(node) for simple in inner.visit(child))
        elif node.type == "redirected_statement":
            targets = self._targets(node)
            for child in parts(node):
                yield from self.visit(child)
            yield from [Simple([], [], {}, self._cwd, targets)] * bool(targets)
        elif node.type not in ("heredoc_body", "function_definition"):
            for child in parts(node):
                yield from self.visit(child)

    def _command(self, node: Node) -> Iterator[Simple]:
        yield from self._substitutions(node)
        nodes = [
            child
            for child in (field(node, "name"), *node.children_by_field_name("argument"))
            if child
        ]
        own = {
            text_of(field(a, "name")): self._word(field(a, "value"))
            for a in parts(node)
            if a.type == "variable_assignment"
        }
        expanded = [(word, child) for child in nodes for word in self._words(child)]
        words, nodes = [word for word, _ in expanded], [child for _, child in expanded]
        simple = Simple(
            words,
            [child.start_byte for child in nodes],
            self._variables | own,
            self._cwd,
            self._targets(node),
        )
        if simple.program in ("cd", "pushd"):
            target = next((word for word in simple.arguments if not word.startswith("-")), "~")
            self._cwd = os.path.normpath(os.path.join(self._cwd, os.path.expanduser(target)))
        yield from self._started(simple, nodes)

    def _started(self, simple: Simple, nodes: list[Node]) -> Iterator[Simple]:
        """A command and those that it starts. `nodes` has the source of each word."""
        words, first = simple.words, simple.start + 1
        simple.variables.update(
            word.partition("=")[::2] for word in words[: simple.start] if re.match(r"\w+=", word)
        )
        flag = next(
            (i for i in range(first, len(words)) if re.fullmatch(r"-[a-z]*c", words[i])), None
        )
        script = (
            flag + 1
            if simple.program in _SHELLS and flag
            else first
            if simple.program == "eval"
            else len(words)
        )
        if script < len(words) and self._depth < _MAX_DEPTH:
            yield from self._script(simple, script, nodes[script])
            return
        yield simple
        for part in indirect.on_this_machine(simple.program, simple.arguments):
            inner = Simple(
                simple.arguments[part],
                simple.offsets[first:][part],
                dict(simple.variables),
                simple.cwd,
                [],
            )
            yield from self._started(inner, nodes[first:][part])

    def _script(self, simple: Simple, index: int, node: Node) -> Iterator[Simple]:
        """The commands in the text that is given to `eval` or `bash -c`."""
        source = " ".join(simple.words[index:]) if simple.program == "eval" else simple.words[index]
        literal = raw(node)[1:-1] == source.encode(errors="replace")
        for inner in commands(source, simple.cwd, simple.variables, self._depth + 1):
            if literal:
                offsets = [
                    at if at == NOWHERE else simple.offsets[index] + 1 + at for at in inner.offsets
                ]
            elif simple.program == "eval":  # It is no program, so nothing can start it.
                offsets = [
                    simple.offsets[index] if inner.offsets[0] == 0 else NOWHERE
                    for _ in inner.offsets
                ]
            else:
                offsets = [simple.offsets[simple.start] for _ in inner.offsets]
            yield inner._replace(offsets=offsets)

    def _substitutions(self, node: Node) -> Iterator[Simple]:
        nested = ("command_substitution", "process_substitution")
        for inner in descendants(node, lambda other: other.type not in nested):
            yield from self.visit(inner) if inner.type in nested else ()

    def _targets(self, node: Node) -> list[str]:
        beside_heredocs = (
            inner
            for child in parts(node)
            if child.type == "heredoc_redirect"
            for inner in parts(child)
        )
        redirects = [
            child for child in (*parts(node), *beside_heredocs) if child.type == "file_redirect"
        ]
        return [
            self._word(field(redirect, "destination"))
            for redirect in redirects
            if re.match(rb"\d*&?>", raw(redirect))
        ]

    def _words(self, node: Node) -> list[str]:
        """The words that one becomes: several, for an array or an unquoted variable that this line has set."""
        source = text_of(node)
        if (array := re.fullmatch(r'("?)\$\{(\w+\[@])}\1', source)) and array[2] in self._variables:
            return [word for word in self._variables[array[2]].split("\0") if word]
        word = self._word(node)
        is_known_variable = re.fullmatch(r"\$\{?\w+}?", source) and not re.search(r"\$\(|`", word)
        return word.split() if is_known_variable else [word]

    def _word(self, node: Node | None) -> str:
        """A word without its quotes. A variable is filled in if this line has set it."""
        if node is None:
            return ""
        if node.type in ("command_name", "concatenation"):
            return "".join(map(self._word, node.children))
        if node.type == "raw_string":
            return text_of(node)[1:-1]
        quoted = node.type == "string"
        content = re.sub(
            r"\$\{?(\w+)\}?",
            lambda m: self._variables.get(m[1], self._cwd if m[1] == "PWD" else m[0]),
            text_of(node),
        )
        content = re.sub(r"\$\((?:which|command -v) ([\w.-]+)\)", r"\1", content)
        return (
            re.sub(r'\\([\\"$`])', r"\1", content[1:-1])
            if quoted
            else re.sub(r"\\(.)", r"\1", content)
        )
