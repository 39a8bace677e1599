"""Finds the test commands of a shell script, and whether a failure of each fails the script."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node
from tree_sitter_bash import language

from heal_check.languages import treesitter
from heal_check.languages.treesitter import field, line_of, parts, text_of
from heal_check.runners import commands, launchers

_TASK_RUNNERS = ("make", "npm", "pnpm", "yarn", "bun", "just", "mise", "task", "nox", "turbo")
_SHELLS = ("sh", "bash", "zsh")
_CONTAINERS = ("docker", "docker-compose", "podman")
_TEST_TASK = r"(?:.*[-_:/])?(?:tests?|check|coverage)(?:[-_:.].*)?"
_FAILS = r"\b(?:exit|return)\b(?![ \t]+0\b)|\bfalse\b"
_EXITS_WITH_A_VARIABLE = r"\b(?:exit|return) +\"?\$|\b(?:test|\[\[?) +\"?\$|\bexit +[1-9]"
_ENDS_WELL_ANYWAY = r"\btrap\s+['\"]exit 0['\"]|(?m:^exit 0$)|\bif false\s*;\s*then\s*\Z"
_NO_TESTS_ARE_FINE = r"\$\?\"? +(?:-eq|==?) +\"?5\b"
"""pytest's exit code when it collects nothing, which a failing test does not give."""
_SEQUENCES = ("program", "compound_statement", "subshell", "do_group")


class Script(NamedTuple):
    text: str
    line: int = 1
    stops_on_error: bool = False
    pipes_fail: bool = False
    """A pipeline fails if any of its commands does."""
    is_ignored: bool = False
    """Whatever runs the script goes on, and succeeds, however the script ends."""


class TestCommand(NamedTuple):
    words: tuple[str, ...]
    counts: bool
    """Its failure fails the script."""
    line: int
    text: str


def test_commands(script: Script) -> Iterator[TestCommand]:
    source = script.text.encode(errors="replace")
    root = treesitter.parse(language, source, lambda node: True)
    lines = script.text.split("\n")
    for node in (node for node in treesitter.descendants(root) if node.type == "command"):
        words = _words(node)
        if not _runs_tests(words):
            continue
        counts = not script.is_ignored and _Status(script, source).reaches_the_end(node)
        shown = " ".join(lines[node.start_point[0] : node.end_point[0] + 1])
        yield TestCommand(words, counts, script.line + line_of(node) - 1, " ".join(shown.split()))


def _words(command: Node) -> tuple[str, ...]:
    written = [field(command, "name"), *command.children_by_field_name("argument")]
    try:
        words = shlex.split(" ".join(map(text_of, written)))
    except ValueError:
        return ()
    if "run" in words and "--" in words and launchers.program_name(words[0]) == "heal":
        return tuple(words[words.index("--") + 1 :])
    if words and launchers.program_name(words[0]) in _CONTAINERS:
        return _inside_the_container(words)
    return tuple(words)


def _inside_the_container(words: list[str]) -> tuple[str, ...]:
    """`docker run` and `docker compose exec` pass on the exit status of their command."""
    if "-d" in words or "--detach" in words:
        return tuple(words)
    endings = (tuple(words[start:]) for start in range(2, len(words)))
    return next(filter(_runs_tests, endings), tuple(words))


def _runs_tests(words: tuple[str, ...]) -> bool:
    if not words:
        return False
    if commands.recognise(words) or commands.tool_of(words):
        return commands.runs_tests(words)
    for start in launchers.unwrapped(words):
        program = launchers.program_name(words[start])
        if program in (*_TASK_RUNNERS, *_SHELLS):
            names = [word for word in words[start + 1 : start + 4] if not word.startswith("-")]
            if "install" not in names and any(re.fullmatch(_TEST_TASK, name) for name in names):
                return True
        elif "/" in words[start] and re.fullmatch(_TEST_TASK, words[start]):
            return True
    return False


class _Status:
    """Follows a command's exit status outward, as the shell would."""

    def __init__(self, script: Script, source: bytes) -> None:
        self._script = script
        self._source = source

    def reaches_the_end(self, node: Node) -> bool:
        if re.search(_ENDS_WELL_ANYWAY, self._before(node)):
            return False
        is_checked = True  # `set -e` passes over all but the last command of an `&&` list.
        while node.parent is not None:
            if node.next_sibling is not None and node.next_sibling.type == "&":
                return "wait " in self._after(node)
            decided = self._in_parent(node, node.parent, is_checked=is_checked)
            if decided is not None:
                return decided
            is_checked = is_checked and not _is_followed_by(node, "&&")
            node = node.parent
        return True

    def _in_parent(self, node: Node, parent: Node, *, is_checked: bool) -> bool | None:
        """Whether the failure counts, or None if that is up to what lies around the parent."""
        if parent.type == "negated_command":
            if _is_a_condition(parent):
                return None
            return False
        if _is_followed_by(node, "||"):
            rest = text_of(parts(parent)[-1])
            still_fails = re.search(f"{_FAILS}|{_NO_TESTS_ARE_FINE}", rest) is not None
            return still_fails or ("=" in rest and self._is_kept(parent))
        if _is_a_condition(node):
            return re.search(_FAILS, text_of(parent)) is not None or self._is_kept(parent)
        if parent.type == "command":
            return False  # It stands in `$(...)`, as an argument.
        if node == parts(parent)[-1]:
            return None
        if parent.type == "pipeline":
            return self._in_pipeline(node)
        if parent.type in _SEQUENCES:
            return self._in_sequence(node, parent, is_checked=is_checked)
        return None

    def _in_pipeline(self, node: Node) -> bool | None:
        if "PIPESTATUS" in self._after(node):
            return True
        if self._is_set(node, r"\w*o +pipefail", self._script.pipes_fail):
            return None
        return False

    def _in_sequence(self, node: Node, parent: Node, *, is_checked: bool) -> bool | None:
        stops = self._is_set(node, r"\w*e\w*|o +errexit", self._script.stops_on_error)
        if not is_checked or not stops:
            following = self._after(node).lstrip("; \t\n").partition("\n")[0]
            return "$?" in following and self._is_kept(node)
        if parent.type == "subshell":
            return None
        return True

    def _is_set(self, node: Node, option: str, default: bool) -> bool:
        """Whether a shell option is on, by the last `set` before the command."""
        pattern = rf"(?:\bset|^#!\S+(?: \w+)?)(?: +[-+]\w+)*? +([-+])(?:{option})\b"
        signs = re.findall(pattern, self._before(node))
        if not signs:
            return default
        return str(signs[-1]) == "-"

    def _is_kept(self, node: Node) -> bool:
        """Whether the script later ends with a status that it has put aside."""
        return re.search(_EXITS_WITH_A_VARIABLE, self._after(node)) is not None

    def _before(self, node: Node) -> str:
        return self._source[: node.start_byte].decode(errors="replace")

    def _after(self, node: Node) -> str:
        return self._source[node.end_byte :].decode(errors="replace")


def _is_followed_by(node: Node, sign: str) -> bool:
    return node.next_sibling is not None and node.next_sibling.type == sign


def _is_a_condition(node: Node) -> bool:
    return node.prev_sibling is not None and node.prev_sibling.type in ("if", "elif")
