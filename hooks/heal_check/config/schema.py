"""The settings, their defaults, and the checks that give a wrong one a clear message."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

from heal_check import text
from heal_check.errors import UsageError
from heal_check.model.limits import Limits

MAX_BYTES = 1 << 20
_NO_DATABASES = ("none", "isolated")
QUARANTINE_MODES = ("issue", "evidence", "people")  # From the most lenient to the strictest.


class Database(NamedTuple):
    name: str
    url: str = ""
    env: tuple[tuple[str, str], ...] = ()
    """Each variable, with a template for its value or "" to keep the form that it has."""
    setup: str = ""
    inputs: tuple[str, ...] = ()
    mode: str = "clone"
    reset: str = ""
    ignore: tuple[str, ...] = ()
    framework: str = ""
    indexes: tuple[int, ...] = ()
    endpoint: str = ""
    allow: tuple[str, ...] = ()
    """Variables that may keep pointing at another database."""


class Config(NamedTuple):
    limits: Limits = Limits()
    timeout: float | None = None
    on_loop: str = "ticket"
    quarantine: str = "evidence"
    watch: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    test_command: tuple[tuple[str, str], ...] = ()
    """Pairs of a path glob and a command."""
    databases: tuple[Database, ...] = ()
    no_databases: bool = False
    """The tests share no database: they use none, or build their own."""
    enforce: bool = True
    born_disabled: str = "error"
    runs_tests: tuple[str, ...] = ()
    junit: str | None = None
    tickets: Mapping[str, Any] = {}
    ledger: Mapping[str, Any] = {}


Check = tuple[str, Callable[[Any], bool]]


def _whole(least: int) -> Check:
    return (
        f"a whole number from {least} to 100000",
        lambda value: type(value) is int and least <= value <= 100_000,
    )


def _one_of(*choices: str) -> Check:
    return "one of " + ", ".join(
        f'"{choice}"' for choice in choices
    ), lambda value: value in choices


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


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
        lambda v: _is_text(v) or _is_table_of_texts(v),
    ),
    "databases": (
        '"none", "isolated" or a table of databases',
        lambda value: value in _NO_DATABASES or isinstance(value, dict),
    ),
    "tickets": _TABLE,
    "ledger": _TABLE,
}
DATABASE_KEYS: dict[str, Check] = {
    "url": _TEXT,
    "env": (
        "a list of variable names, or a table of templates",
        lambda v: _is_texts(v) or _is_table_of_texts(v),
    ),
    "setup": _TEXT,
    "inputs": _TEXTS,
    "mode": _one_of("clone", "shared"),
    "reset": _TEXT,
    "ignore": _TEXTS,
    "framework": _one_of("django", "none"),
    "indexes": (
        "a list of whole numbers",
        lambda v: isinstance(v, list) and all(type(n) is int and n >= 0 for n in v),
    ),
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
}


def parse(found: tuple[str, bytes] | None) -> Config:
    """The config in what `config.find` found."""
    if found is None:
        return Config()
    table = _table(*found)
    where = _Place(found[0], "tool.heal." if found[0] == "pyproject.toml" else "")
    where.check(table, KEYS)
    tickets, ledger = table.get("tickets", {}), table.get("ledger", {})
    where.inside("tickets").check(
        tickets, TICKET_KEYS, ["command"] if tickets.get("to") == "command" else []
    )
    where.inside("ledger").check(ledger, LEDGER_KEYS, ["url", "project"] if ledger else [])
    command, databases = table.get("test_command", {}), table.get("databases", {})
    return Config(
        limits=Limits(**{key: table[key] for key in Limits._fields if key in table}),
        timeout=table.get("timeout"),
        on_loop=table.get("on_loop", "ticket"),
        quarantine=table.get("quarantine", "evidence"),
        watch=tuple(table.get("watch", ())),
        markers=tuple(table.get("markers", ())),
        test_command=(("**", command),) if isinstance(command, str) else tuple(command.items()),
        databases=()
        if databases in _NO_DATABASES
        else tuple(_database(where, *item) for item in databases.items()),
        no_databases=databases in _NO_DATABASES,
        tickets={"to": "command"} | tickets if "command" in tickets else tickets,
        ledger=ledger,
        enforce=table.get("enforce", True),
        born_disabled=table.get("born_disabled", "error"),
        runs_tests=tuple(table.get("runs_tests", ())),
        junit=table.get("junit"),
    )


def stricter(working: Config, committed: Config) -> Config:
    """The working config, except that an uncommitted edit cannot loosen a limit."""
    ours, theirs = working.limits, committed.limits
    return working._replace(
        limits=Limits(
            max_attempts=min(ours.max_attempts, theirs.max_attempts),
            free_attempts=min(ours.free_attempts, theirs.free_attempts),
            streak_hours=max(ours.streak_hours, theirs.streak_hours),
            agent_releases=min(ours.agent_releases, theirs.agent_releases),
            min_real_attempts=max(ours.min_real_attempts, theirs.min_real_attempts),
            expires_days=min(ours.expires_days, theirs.expires_days),
            require_hypothesis=ours.require_hypothesis or theirs.require_hypothesis,
        ),
        quarantine=max(working.quarantine, committed.quarantine, key=QUARANTINE_MODES.index),
        enforce=working.enforce or committed.enforce,
        no_databases=working.no_databases and committed.no_databases,
        databases=working.databases or committed.databases,
        ledger=committed.ledger or working.ledger,
    )


def expand(value: str, environ: Mapping[str, str]) -> tuple[str, list[str]]:
    """A value with `${VAR}` and `${VAR:-default}` filled in, and the variables that were unset or empty."""
    missing: list[str] = []
    if "${" not in value:
        return value, missing

    def fill(match: re.Match[str]) -> str:
        if not environ.get(match[1]) and match[2] is None:
            missing.append(match[1])
        return environ.get(match[1]) or match[2] or ""

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", fill, value), missing


def _table(file: str, data: bytes) -> dict[str, Any]:
    import tomli

    if len(data) > MAX_BYTES:
        raise UsageError(f"{file} is larger than 1 MiB. Move whatever is not config out of it.")
    try:
        table = tomli.loads(text.decode(data))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Fix that line.") from None
    if file == "pyproject.toml" or list(table) == ["tool"]:
        tools = table.get("tool", {})
        table = tools.get("heal", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise UsageError(f"{file}: tool.heal must be a table. Write it as [tool.heal].")
    return table


class _Place(NamedTuple):
    file: str
    prefix: str

    def inside(self, key: str) -> Self:
        return self._replace(prefix=f"{self.prefix}{key}.")

    def error(self, key: str, problem: str) -> UsageError:
        return UsageError(f"{self.file}: {text.name(self.prefix + key)} {problem}")

    def check(
        self, table: dict[str, Any], keys: dict[str, Check], required: Iterable[str] = ()
    ) -> None:
        for key, value in table.items():
            if key not in keys:
                import difflib

                if key in KEYS:
                    raise self.error(
                        key,
                        "is not a known key here. Move it above the first [table] of heal's config.",
                    )
                nearest = difflib.get_close_matches(key, keys, 1, 0)[0]
                raise self.error(key, f"is not a known key. The nearest valid key is {nearest}.")
            expected, accepts = keys[key]
            if not accepts(value):
                from heal_check.redact import hide_credentials

                raise self.error(
                    key, f"must be {expected}, not {text.line(hide_credentials(repr(value)), 60)}."
                )
        for key in required:
            if key not in table:
                raise self.error(key, f"is missing. Set it to {keys[key][0]}.")


def _database(top: _Place, name: str, table: Any) -> Database:
    where = top.inside("databases")
    if not isinstance(table, dict) or not re.fullmatch(r"[\w-]+", name):
        raise where.error(name, f"must be a table with a plain name, such as [{where.prefix}main].")
    where = where.inside(name)
    where.check(table, DATABASE_KEYS, [] if "reset" in table else ["url"])
    if "reset" in table and len(table) > 1:
        raise where.error(
            "reset", "stands alone: a store has either a reset command or a url. Remove one."
        )
    if "url" in table and not table.get("env"):
        raise where.error(
            "env",
            'is missing. List each variable through which tests find it: env = ["DATABASE_URL"].',
        )
    env = table.get("env", [])
    values: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in table.items()
    }
    values["env"] = tuple(
        env.items() if isinstance(env, dict) else ((variable, "") for variable in env)
    )
    return Database(name, **values)
