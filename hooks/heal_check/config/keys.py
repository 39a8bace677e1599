"""The keys of the config, and the checks that give a wrong one a clear message."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from heal_check import text
from heal_check.errors import UsageError

NO_DATABASES = ("none", "isolated")
QUARANTINE_MODES = ("issue", "evidence", "people")  # From the most lenient to the strictest.

Check = tuple[str, Callable[[Any], bool]]
"""What a value must be, in words, and the test for that."""


def _whole(least: int) -> Check:
    return (
        f"a whole number from {least} to 100000",
        lambda value: type(value) is int and least <= value <= 100_000,
    )


def _one_of(*choices: str) -> Check:
    listed = ", ".join(f'"{choice}"' for choice in choices)
    return f"one of {listed}", lambda value: value in choices


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_whole_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is int and item >= 0 for item in value)


def _is_table_of_texts(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_text, value.values()))


_TEXT: Check = "a string that is not empty", _is_text
_TEXTS: Check = "a list of strings", _is_texts
_POSITIVE: Check = "a number above 0", lambda value: type(value) in (int, float) and 0 < value < 1e9
_BOOLEAN: Check = "true or false", lambda value: isinstance(value, bool)
_TABLE: Check = "a table", lambda value: isinstance(value, dict)

KEYS: dict[str, Check] = {
    "max_attempts": _whole(1),
    "free_attempts": _whole(0),
    "streak_hours": _POSITIVE,
    "agent_releases": _whole(0),
    "min_real_attempts": _whole(0),
    "expires_days": _whole(1),
    "require_hypothesis": _BOOLEAN,
    "enforce": _BOOLEAN,
    "born_disabled": _one_of("error", "warning"),
    "runs_tests": _TEXTS,
    "junit": _TEXT,
    "timeout": _POSITIVE,
    "on_loop": _one_of("ticket", "quarantine"),
    "quarantine": _one_of(*QUARANTINE_MODES),
    "watch": _TEXTS,
    "markers": _TEXTS,
    "test_command": (
        "a command, or a table of path globs to commands",
        lambda value: _is_text(value) or _is_table_of_texts(value),
    ),
    "databases": (
        '"none", "isolated" or a table of databases',
        lambda value: value in NO_DATABASES or isinstance(value, dict),
    ),
    "tickets": _TABLE,
    "ledger": _TABLE,
}
DATABASE_KEYS: dict[str, Check] = {
    "url": _TEXT,
    "env": (
        "a list of variable names, or a table of templates",
        lambda value: _is_texts(value) or _is_table_of_texts(value),
    ),
    "setup": _TEXT,
    "inputs": _TEXTS,
    "mode": _one_of("clone", "shared"),
    "reset": _TEXT,
    "ignore": _TEXTS,
    "framework": _one_of("django", "none"),
    "indexes": ("a list of whole numbers", _is_whole_numbers),
    "endpoint": _TEXT,
    "allow": _TEXTS,
}
TICKET_KEYS: dict[str, Check] = {
    "to": _one_of("local", "github", "gitlab", "command"),
    "command": _TEXT,
    "repo": _TEXT,
    "labels": _TEXTS,
}
LEDGER_KEYS: dict[str, Check] = {
    "url": ("a string", lambda value: isinstance(value, str)),
    "project": _TEXT,
    "lease_seconds": _POSITIVE,
    "patience_seconds": _POSITIVE,
}


class Place(NamedTuple):
    """A table of the config, as an error names it."""

    file: str
    prefix: str

    def inside(self, key: str) -> Self:
        return self._replace(prefix=f"{self.prefix}{key}.")

    def error(self, key: str, problem: str) -> UsageError:
        return UsageError(f"{self.file}: {text.name(self.prefix + key)} {problem}")

    def check(self, table: dict[str, Any], keys: dict[str, Check]) -> None:
        for key, value in table.items():
            if key not in keys:
                raise self._unknown(key, keys)
            expected, accepts = keys[key]
            if not accepts(value):
                from heal_check.credentials import hide_credentials

                shown = text.line(hide_credentials(repr(value)), 60)
                raise self.error(key, f"must be {expected}, not {shown}.")

    def require(self, table: dict[str, Any], keys: dict[str, Check], *required: str) -> None:
        for key in required:
            if key not in table:
                raise self.error(key, f"is missing. Set it to {keys[key][0]}.")

    def _unknown(self, key: str, known: Iterable[str]) -> UsageError:
        import difflib

        if key in KEYS:
            advice = "Move it above the first [table] of heal's config."
            return self.error(key, f"is not a known key here. {advice}")
        (nearest,) = difflib.get_close_matches(key, known, n=1, cutoff=0)
        return self.error(key, f"is not a known key. The nearest valid key is {nearest}.")
