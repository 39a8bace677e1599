"""Splits a shell command line into the simple commands that it would run.

Text in quotes and here-documents stays text, unless it is given to a shell.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Node

from heal_check.agents.commands import indirect
from heal_check.agents.screening import SHELLS
from heal_check.languages import treesitter
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of
from heal_check.runners.launchers import is_assignment, program_name, unwrapped

MAX_DEPTH = 4
"""How far commands are followed into the commands that they start."""
NOWHERE = -1
"""The offset of a word before which nothing can be put, since `eval` takes it out of other text."""

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_NOT_RUN = ("heredoc_body",)
_WITH_DEFAULT = r"\$\{(\w+):?[-=]([^${}]+)}"
_BRANCHES = ("if_statement", "case_statement")


class Simple(NamedTuple):
    words: list[str]
    offsets: list[int]
    """Where each word starts in the line, in bytes. Inside `bash -c`, as nearly as can be told."""
    variables: dict[str, str]
    """Those that the line has set by then."""
    cwd: str
    writes: list[str]
    """The targets of its redirections."""
    input: str = ""
    """The here-document that it reads."""

    @property
    def start(self) -> int:
        """The index of the program that is really run, past `env`, `uv run` and the like."""
        return max(unwrapped(self.words), default=0)

    @property
    def program(self) -> str:
        if self.words:
            return program_name(self.words[self.start])
        return ""

    @property
    def arguments(self) -> list[str]:
        return self.words[self.start + 1 :]

    @property
    def clears_environment(self) -> bool:
        wrappers = self.words[: self.start]
        return "env" in wrappers and not {"-i", "-", "--ignore-environment"}.isdisjoint(wrappers)

    @property
    def sets_own_path(self) -> bool:
        return "PATH" in self.variables or self.clears_environment


def commands(
    line: str, cwd: str, variables: Mapping[str, str] | None = None, *, branches: bool = True
) -> list[Simple]:
    """Without `branches`, whatever lies in an `if` or a `case` is left out."""
    skipped: tuple[str, ...] = _NOT_RUN
    if not branches:
        skipped += _BRANCHES
    return _Walk(cwd, dict(variables or {}), 0, skipped).read(line)


class _Walk:
    def __init__(
        self, cwd: str, variables: dict[str, str], depth: int, skipped: tuple[str, ...]
    ) -> None:
        self._cwd = cwd
        self._variables = variables
        self._depth = depth
        self._skipped = skipped
        self._functions: dict[str, Node] = {}

    def read(self, line: str) -> list[Simple]:
        source = line.encode(errors="replace")
        root = treesitter.parse(tree_sitter_bash.language, source, lambda _: True)
        return list(self._visit(root))

    def _visit(self, node: Node) -> Iterator[Simple]:
        if node.type == "command":
            yield from self._command(node)
        elif node.type == "variable_assignment":
            yield from self._substitutions(node)
            self._assign(node)
        elif node.type == "unset_command":
            self._variables = self._variables | {text_of(name): "" for name in parts(node)}
        elif node.type == "function_definition":
            self._functions[text_of(field(node, "name"))] = node
        elif node.type in ("subshell", *_SUBSTITUTIONS):
            yield from _Walk(self._cwd, self._variables, self._depth, self._skipped)._children(node)
        elif node.type == "redirected_statement":
            targets = self._targets(node)
            yield from self._children(node)
            if targets:
                yield Simple([], [], {}, self._cwd, targets)
        elif node.type not in self._skipped:
            yield from self._children(node)

    def _children(self, node: Node) -> Iterator[Simple]:
        for child in parts(node):
            yield from self._visit(child)

    def _assign(self, node: Node) -> None:
        name = text_of(field(node, "name"))
        value = field(node, "value")
        self._variables = self._variables | {name: self._word(value)}
        if value and value.type == "array":
            items = [word for item in parts(value) for word in self._words(item)]
            self._variables[f"{name}[@]"] = "\0".join(items)

    def _command(self, node: Node) -> Iterator[Simple]:
        yield from self._substitutions(node)
        words = []
        sources = []
        for child in filter(None, (field(node, "name"), *node.children_by_field_name("argument"))):
            for word in self._words(child):
                words.append(word)
                sources.append(child)
        variables = dict(self._variables)
        for child in parts(node):
            if child.type == "variable_assignment":
                variables[text_of(field(child, "name"))] = self._word(field(child, "value"))
        offsets = [source.start_byte for source in sources]
        document = _here_document(node)
        targets = self._targets(node)
        simple = Simple(words, offsets, variables, self._cwd, targets, text_of(document))
        if simple.program in ("cd", "pushd"):
            target = next((word for word in simple.arguments if not word.startswith("-")), "~")
            self._cwd = os.path.normpath(os.path.join(self._cwd, os.path.expanduser(target)))
        # Only a function's first call is followed, which also ends any recursion.
        if function := self._functions.pop("".join(words[:1]), None):
            yield from self._children(function)
        elif document and _reads_its_script(simple) and self._depth < MAX_DEPTH:
            for inner in self._inside(simple, simple.input):
                yield _shifted(inner, document.start_byte)
        else:
            yield from self._started(simple, sources)

    def _started(self, simple: Simple, sources: list[Node]) -> Iterator[Simple]:
        """A command and those that it starts. `sources` has the node of each word."""
        for word in filter(is_assignment, simple.words[: simple.start]):
            name, _, value = word.partition("=")
            simple.variables[name] = value
        script = _script_index(simple)
        if script is not None and self._depth < MAX_DEPTH:
            yield from self._script(simple, script, sources[script])
            return
        yield simple
        first = simple.start + 1
        for part in indirect.on_this_machine(simple.program, simple.arguments):
            offsets = simple.offsets[first:][part]
            inner = Simple(simple.arguments[part], offsets, dict(simple.variables), simple.cwd, [])
            yield from self._started(inner, sources[first:][part])

    def _inside(self, simple: Simple, script: str) -> list[Simple]:
        return _Walk(simple.cwd, simple.variables, self._depth + 1, self._skipped).read(script)

    def _script(self, simple: Simple, index: int, source: Node) -> Iterator[Simple]:
        """The commands in the text that is given to `eval` or `bash -c`."""
        is_eval = simple.program == "eval"
        script = simple.words[index]
        if is_eval:
            script = " ".join(simple.words[index:])
        is_literal = raw(source)[1:-1] == script.encode(errors="replace")
        for inner in self._inside(simple, script):
            if is_literal:
                yield _shifted(inner, simple.offsets[index] + 1)
                continue
            if not is_eval:
                offset = simple.offsets[simple.start]
            elif inner.offsets[:1] == [0]:
                offset = simple.offsets[index]
            else:  # `eval` is no program, so nothing can start it.
                offset = NOWHERE
            yield inner._replace(offsets=[offset for _ in inner.offsets])

    def _substitutions(self, node: Node) -> Iterator[Simple]:
        for inner in descendants(node, lambda other: other.type not in _SUBSTITUTIONS):
            if inner.type in _SUBSTITUTIONS:
                yield from self._visit(inner)

    def _targets(self, node: Node) -> list[str]:
        children = list(parts(node))
        for child in parts(node):
            if child.type == "heredoc_redirect":  # The rest of its line lies inside it.
                children += parts(child)
        return [
            self._word(field(child, "destination"))
            for child in children
            if child.type == "file_redirect" and re.match(rb"\d*&?>", raw(child))
        ]

    def _words(self, node: Node) -> list[str]:
        """The words that one becomes: several, for an array or a variable that this line set."""
        source = text_of(node)
        array = re.fullmatch(r'("?)\$\{(\w+\[@])}\1', source)
        if array and array[2] in self._variables:
            return [word for word in self._variables[array[2]].split("\0") if word]
        word = self._word(node)
        is_variable = re.fullmatch(rf"\$\{{?\w+}}?|{_WITH_DEFAULT}", source)
        if is_variable and not re.search(r"\$\(|`", word):
            return word.split()
        return [word]

    def _word(self, node: Node | None) -> str:
        """A word without its quotes. A variable is filled in if this line has set it."""
        if node is None:
            return ""
        if node.type in ("command_name", "concatenation"):
            return "".join(map(self._word, node.children))
        if node.type == "raw_string":
            return text_of(node)[1:-1]
        known = {"PWD": self._cwd} | self._variables
        content = re.sub(_WITH_DEFAULT, lambda use: known.get(use[1]) or use[2], text_of(node))
        content = re.sub(r"\$\{?(\w+)\}?", lambda use: known.get(use[1], use[0]), content)
        content = re.sub(r"\$\((?:which|command -v) ([\w.-]+)\)", r"\1", content)
        if node.type == "string":
            return re.sub(r'\\([\\"$`])', r"\1", content[1:-1])
        return re.sub(r"\\(.)", r"\1", content)


def _shifted(simple: Simple, distance: int) -> Simple:
    offsets = [offset if offset == NOWHERE else offset + distance for offset in simple.offsets]
    return simple._replace(offsets=offsets)


def _script_index(simple: Simple) -> int | None:
    """The index of the word that holds commands, for `eval` and `bash -c`."""
    first = simple.start + 1
    if simple.program == "eval" and simple.arguments:
        return first
    if simple.program in SHELLS:
        for index in range(first, len(simple.words) - 1):
            if re.fullmatch(r"-[a-z]*c", simple.words[index]):
                return index + 1
    return None


def _reads_its_script(simple: Simple) -> bool:
    """Whether it is a shell that runs its standard input."""
    flags = [word for word in simple.arguments if word.startswith("-")]
    operands = [word for word in simple.arguments if word not in (*flags, "pipefail")]
    only_checks = any(re.fullmatch(r"-[a-z]*[nc][a-z]*", flag) for flag in flags)
    return simple.program in SHELLS and not only_checks and (not operands or "-s" in flags)


def _here_document(command: Node) -> Node | None:
    """The body of the here-document that a command reads, directly or as in `cat <<EOF | sh`."""
    node = command
    # The grammar hangs a redirection on the whole list or pipeline that the command ends.
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_sibling:
        node = node.parent
    holder = node.parent
    if holder is None:
        return None
    is_piped_to = holder.type == "heredoc_redirect" and node.type == "pipeline"
    statement = holder.parent if is_piped_to else holder
    if statement is None or statement.type != "redirected_statement":
        return None
    if is_piped_to and text_of(field(statement, "body")) != "cat":
        return None
    inside = (child for redirect in parts(statement) for child in parts(redirect))
    return next((child for child in inside if child.type == "heredoc_body"), None)
