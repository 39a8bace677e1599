"""What Rust's attributes do to a test: `#[test]`, `#[ignore]`, `#[cfg]` and `#[cfg_attr]`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from heal_check.languages.conditions import (
    ALWAYS,
    NEVER,
    ON_CI,
    SOMETIMES,
    When,
    every,
    is_ci_name,
    some,
)
from heal_check.languages.files import Files, ancestors
from heal_check.model.source import MarkKind

TEST_ATTRIBUTE = r"(?:\w+::)*(?:\w+_)?(?:test|rstest|test_case|test_matrix|quickcheck|proptest)"
"""The standard one, and those of test frameworks and async runtimes, such as `tokio::test`."""
_TOKEN = r'(?s)r(#*)".*?"\1|"(?:\\.|[^"\\])*"|[\w:]+|\S'
_FAMILIES = {"linux": "unix", "darwin": "unix", "windows": "windows"}
_SYSTEMS = {"linux": "linux", "darwin": "macos", "windows": "windows"}
_SET_BY_TOOLS = (
    "target_",
    "debug_",
    "doc",
    "miri",
    "coverage",
    "tarpaulin",
    "clippy",
    "fuzzing",
    "overflow_checks",
    "proc_macro",
    "sanitize",
    "ub_checks",
)


class Meta(NamedTuple):
    """A part of an attribute: `name`, `name = "value"` or `name(items)`."""

    name: str
    value: str = ""
    items: tuple[Meta, ...] = ()


class Applied(NamedTuple):
    """An attribute, and when the `cfg_attr` around it applies it."""

    meta: Meta
    when: When


def parse(text: str) -> Meta:
    tokens = (match[0] for match in re.finditer(_TOKEN, text))
    return next(iter(_list(tokens)), Meta(""))


def _list(tokens: Iterator[str]) -> tuple[Meta, ...]:
    """The items up to the bracket that closes their list."""
    found = []
    current = None
    for token in tokens:
        if token == ")":
            break
        if token == "(":
            current = (current or Meta(""))._replace(items=_list(tokens))
        elif token == "," and current:
            found.append(current)
            current = None
        elif current is None:
            current = Meta(token.removeprefix("::"))
        elif token != "=":
            current = current._replace(value=token.strip('"'))
    if current:
        return (*found, current)
    return tuple(found)


class Configuration:
    """Tells when the predicates of one file hold."""

    def __init__(self, path: str, files: Files) -> None:
        self._path = path
        self._files = files

    def applied(self, meta: Meta, when: When = ALWAYS) -> list[Applied]:
        if meta.name != "cfg_attr" or not meta.items:
            return [Applied(meta, when)]
        predicate, *inner = meta.items
        when = when.both(self.holds(predicate))
        return [found for item in inner for found in self.applied(item, when)]

    def holds(self, predicate: Meta) -> When:
        name = predicate.name
        if name in ("all", "cfg"):
            return every(map(self.holds, predicate.items))
        if name == "any":
            return some(map(self.holds, predicate.items))
        if name == "not":
            return every(map(self.holds, predicate.items)).negated()
        if name in ("test", "true"):
            return ALWAYS
        if name in ("false", "FALSE"):
            return NEVER
        if is_ci_name(predicate.value if name == "feature" else name):
            return ON_CI
        return self._on_machine(name, predicate.value)

    def _on_machine(self, name: str, value: str) -> When:
        machine = self._files.machine
        if machine is None:
            return SOMETIMES
        family = _FAMILIES[machine.system]
        if name in ("unix", "windows"):
            return When(name == family)
        if name == "target_family":
            return When(value == family)
        if name == "target_os":
            return When(value == _SYSTEMS[machine.system])
        if name == "feature":
            if self._is_declared(value):
                return SOMETIMES
            return NEVER
        is_from_toolchain = name.startswith(_SET_BY_TOOLS)
        if not is_from_toolchain and not value and self._files.lacks(name):
            return NEVER
        return SOMETIMES

    def _is_declared(self, feature: str) -> bool:
        """A feature is a key in a manifest: under `[features]`, or an optional dependency's."""
        key = rb"""(?m)^\s*(?:\[.*\.)?["']?%s["']?\s*[]=.]""" % re.escape(feature).encode()
        manifests = (self._files.peek(f"{folder}Cargo.toml") for folder in ancestors(self._path))
        return any(re.search(key, manifest) for manifest in manifests)


def is_test(meta: Meta) -> bool:
    return re.fullmatch(TEST_ATTRIBUTE, meta.name) is not None


def left_out(kind: MarkKind) -> MarkKind:
    """A test that is never compiled is dropped, where one that is ignored is skipped."""
    if kind == "skip":
        return "config"
    return kind
