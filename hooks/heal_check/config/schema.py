"""The settings and their defaults, and how they are read from TOML."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from heal_check import text
from heal_check.config import keys
from heal_check.config.keys import NO_DATABASES, Place
from heal_check.config.keys import QUARANTINE_MODES as QUARANTINE_MODES
from heal_check.errors import UsageError
from heal_check.model.limits import Limits

MAX_BYTES = 1 << 20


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


def parse(
    found: tuple[str, bytes] | None, read: Callable[[str, bytes], dict[str, Any]] | None = None
) -> Config:
    """The config in what `config.find` found. `read` stands in for `read_table`."""
    if found is None:
        return Config()
    file, data = found
    table = (read or read_table)(file, data)
    top = Place(file, "tool.heal." if file == "pyproject.toml" else "")
    top.check(table, keys.KEYS)
    test_command = table.get("test_command", {})
    if isinstance(test_command, str):
        test_command = {"**": test_command}
    databases = table.get("databases", {})
    no_databases = databases in NO_DATABASES
    if no_databases:
        databases = {}
    return Config(
        limits=Limits(**{key: table[key] for key in Limits._fields if key in table}),
        timeout=table.get("timeout"),
        on_loop=table.get("on_loop", "ticket"),
        quarantine=table.get("quarantine", "evidence"),
        watch=tuple(table.get("watch", ())),
        markers=tuple(table.get("markers", ())),
        test_command=tuple(test_command.items()),
        tickets=_tickets(top.inside("tickets"), table.get("tickets", {})),
        ledger=_ledger(top.inside("ledger"), table.get("ledger", {})),
        databases=tuple(_database(top.inside("databases"), *item) for item in databases.items()),
        no_databases=no_databases,
        enforce=table.get("enforce", True),
        born_disabled=table.get("born_disabled", "error"),
        runs_tests=tuple(table.get("runs_tests", ())),
        junit=table.get("junit"),
    )


def stricter(working: Config, committed: Config) -> Config:
    """The working config, except that an uncommitted edit cannot loosen a limit."""
    ours = working.limits
    theirs = committed.limits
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
    """A value with `${VAR}` and `${VAR:-default}` filled in, and the variables that had none."""
    missing: list[str] = []
    if "${" not in value:
        return value, missing

    def fill(match: re.Match[str]) -> str:
        if not environ.get(match[1]) and match[2] is None:
            missing.append(match[1])
        return environ.get(match[1]) or match[2] or ""

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", fill, value), missing


def read_table(file: str, data: bytes) -> dict[str, Any]:
    """heal's own table of a TOML file, as yet unchecked."""
    import tomli

    if len(data) > MAX_BYTES:
        raise UsageError(f"{file} is larger than 1 MiB. Move whatever is not config out of it.")
    try:
        table = tomli.loads(text.decode(data))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Fix that line.") from None
    if file == "pyproject.toml" or list(table) == ["tool"]:
        tools = table.get("tool", {})
        table = {}
        if isinstance(tools, dict):
            table = tools.get("heal", {})
    if not isinstance(table, dict):
        raise UsageError(f"{file}: tool.heal must be a table. Write it as [tool.heal].")
    return table


def _tickets(where: Place, table: dict[str, Any]) -> dict[str, Any]:
    where.check(table, keys.TICKET_KEYS)
    if table.get("to") == "command":
        where.require(table, keys.TICKET_KEYS, "command")
    if "command" in table:
        return {"to": "command"} | table
    return table


def _ledger(where: Place, table: dict[str, Any]) -> dict[str, Any]:
    where.check(table, keys.LEDGER_KEYS)
    if table:
        where.require(table, keys.LEDGER_KEYS, "url", "project")
    return table


def _database(databases: Place, name: str, table: Any) -> Database:
    if not isinstance(table, dict) or not re.fullmatch(r"[\w-]+", name):
        example = f"[{databases.prefix}main]"
        raise databases.error(name, f"must be a table with a plain name, such as {example}.")
    where = databases.inside(name)
    where.check(table, keys.DATABASE_KEYS)
    if "reset" in table:
        if len(table) > 1:
            rule = "a store has either a reset command or a url"
            raise where.error("reset", f"stands alone: {rule}. Remove one.")
        return Database(name, reset=table["reset"])
    where.require(table, keys.DATABASE_KEYS, "url")
    env = table.get("env")
    if not env:
        advice = 'List each variable through which tests find it: env = ["DATABASE_URL"].'
        raise where.error("env", f"is missing. {advice}")
    if isinstance(env, list):
        env = dict.fromkeys(env, "")
    values = {**table, "env": tuple(env.items())}
    for key, value in values.items():
        if isinstance(value, list):
            values[key] = tuple(value)
    return Database(name, **values)
