"""Reads the arguments of `go test`."""

from __future__ import annotations

import re

_SWITCHES = frozenset(
    """a asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race
    short trimpath v work x""".split()  # noqa: SIM905 - as a list it would take a line for each
)


def option(args: list[str], name: str) -> str | None:
    """An option's value, or None if it is absent."""
    found = None
    for index, word in enumerate(args):
        flag, equals, value = word.partition("=")
        if flag not in ("-" + name, "--" + name, "-test." + name):
            continue
        found = value
        if not equals:
            found = "".join(args[index + 1 : index + 2])
    return found


def is_on(args: list[str], name: str) -> bool:
    return f"-{name}" in args or f"-{name}=true" in args


def packages(args: list[str]) -> list[str]:
    found = []
    for before, word in zip(["", *args], args):
        is_a_value = before.startswith("-") and "=" not in before
        if not word.startswith("-") and (not is_a_value or before.lstrip("-") in _SWITCHES):
            found.append(word)
    return found


def tags(args: list[str]) -> list[str]:
    """What `go list` needs to see the files that `go test` does."""
    value = option(args, "tags")
    if not value:
        return []
    return [f"-tags={value}"]


def pattern(names: list[str]) -> str:
    """The pattern for `-run` that picks one test or subtest."""
    escaped = [re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in names]
    return "/".join(f"^{name}$" for name in escaped)


def picks(run: str, names: list[str]) -> bool:
    """Whether `-run` picks a test. Each level of the pattern matches one level of the name."""
    choices = [run]
    if "(" not in run.replace("\\(", ""):
        choices = run.split("|")
    try:
        return any(
            all(re.search(part, name) for part, name in zip(choice.split("/"), names))
            for choice in choices
        )
    except re.error:
        return True


def depth(run: str) -> int:
    """How many levels of a name every choice of the pattern speaks of."""
    return min(len(choice.rstrip("/").split("/")) for choice in run.split("|"))
