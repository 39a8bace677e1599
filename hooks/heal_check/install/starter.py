"""The starter config, with a store where one can be proved to work, and the baseline."""

from __future__ import annotations

import json
from typing import NamedTuple

from heal_check import config, system, text
from heal_check.commit import inventory
from heal_check.config.schema import Database, expand
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.git.tree import Tree
from heal_check.home import BASELINE
from heal_check.install import edits, messages, proposals
from heal_check.install.doctor.stores import make_a_copy
from heal_check.install.edits import Edit
from heal_check.install.proposals import Proposal
from heal_check.ledger import records
from heal_check.stores import urls
from heal_check.stores.project import detection, dotenv
from heal_check.stores.registry import open_store

_DEFAULTS = """\
# heal-check. Every setting is optional, and these are the defaults.

# max_attempts = 3            # failed attempts at one test that show no progress; then a ticket
# free_attempts = 10          # failed attempts that are free because the error is new
# streak_hours = 8            # a streak ends after this long without an attempt
# quarantine = "evidence"     # or "issue" (a cited issue is enough for a person), or "people"
# expires_days = 30           # how long a quarantine lasts
# watch = []                  # globs of ignored files whose changes count
# enforce = true              # false says what would be refused, and refuses nothing

"""
_UNDECIDED = """\
# If the tests use no database, say so and commit it. If they build their own, say "isolated".
# databases = "none"

# If they share one, heal gives each run a throwaway copy.
"""
_EXAMPLE = Database(
    "main", "sqlite:///test.db", (("DATABASE_URL", ""),), "python migrate.py", ("migrations/**",)
)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", None)


class Starter(NamedTuple):
    edits: list[Edit]
    remark: str = ""
    """What was decided about the project's database, or what is left to do."""


def plan_config(context: Context, *, dry_run: bool) -> Starter:
    if context.written.databases or context.written.no_databases:
        return Starter([])
    path = f"{context.root}/heal.toml"
    proposal = proposals.find(context.repo)
    # A starter config that is still undecided is tried again, since a server may be up by now.
    if config.find(context.repo.read) and not edits.is_as_written(context.repo, path):
        if proposal is None:
            return Starter([])
        return Starter([], messages.add_a_store(proposal.framework))
    if proposal is None:
        section, remark = _without_migrations(context)
    else:
        section, remark = _databases(context, proposal, dry_run)
    return Starter([Edit(path, (_DEFAULTS + section).encode(), "a starter config")], remark)


def plan_baseline(context: Context, *, dry_run: bool) -> list[Edit]:
    """From HEAD, so that a skip which was typed just before `heal init` is not let in."""
    if context.repo.read(BASELINE) is not None:
        return []
    tree = Tree(context.objects, context.head) if context.head else Tree.working(context.objects)
    recorded = {record.marks for record in records.load(tree)[0]}
    disabled, _ = inventory.disabled_tests(context, context.project(tree), keep=not dry_run)
    tests = [test.id for test in disabled if test.id not in recorded]
    why = f"{text.count(len(tests), 'test')} already disabled"
    return [Edit(f"{context.root}/{BASELINE}", records.format_baseline(tests), why)]


def _without_migrations(context: Context) -> tuple[str, str]:
    """The config's section on databases, and what to say of it, where heal can propose no store."""
    section = _UNDECIDED + _commented(_table(_EXAMPLE))
    sign = detection.in_project(context.project().tree)
    if sign is None:
        return section, ""
    if reason := proposals.in_memory(context.repo):
        return _isolated(reason)
    return section, messages.unknown_database(sign)


def _isolated(reason: str) -> tuple[str, str]:
    return f'# {reason}.\ndatabases = "isolated"\n', messages.isolated(reason)


def _databases(context: Context, proposal: Proposal, dry_run: bool) -> tuple[str, str]:
    """The config's section on databases, and what to say of it."""
    store = proposal.store
    obstacle = _obstacle(context, proposal)
    if not obstacle:
        obstacle = "a dry run does not try it" if dry_run else _try(context, store)
    if not obstacle:
        section = "# Each run of the tests gets a throwaway copy of what setup builds.\n"
        return section + _table(store), messages.store_proved(proposal.framework, store.setup)
    if reason := proposals.builds_its_own(context.repo, proposal):
        return _isolated(reason)
    advice = [f"Proposed for {proposal.framework}: check it, then uncomment it."]
    if store.url == proposals.UNKNOWN_URL:
        advice.append("Point TEST_DATABASE_URL at a database for tests.")
    if proposal.caveat:
        advice.append(proposal.caveat)
    section = _UNDECIDED + _commented("\n".join(advice) + "\n" + _table(store))
    return section, messages.store_proposed(proposal.framework, store.setup, obstacle)


def _obstacle(context: Context, proposal: Proposal) -> str | None:
    """Why it is not safe to run the project's migrations unasked, if it is not."""
    if proposal.store.url == proposals.UNKNOWN_URL:
        return "no variable, here or in a .env file, holds its URL"
    if not proposal.is_wired:
        return "the source does not show that the migrations follow its variables"
    url, _ = expand(proposal.store.url, dotenv.variables(context.repo) | context.repo.env)
    if urls.kind_of(url) != "sqlite" and not _is_on_this_machine(url):
        return "its server is not on this machine"
    return None


def _is_on_this_machine(url: str) -> bool:
    from urllib.parse import parse_qs, urlsplit

    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    hosts = [parts.hostname, *parse_qs(parts.query).get("host", [])]
    return all(host in _THIS_MACHINE or str(host).startswith("/") for host in hosts)


def _try(context: Context, database: Database) -> str | None:
    """Build a seed and copy it, as a run would. Returns what went wrong, if anything did."""
    system.say(f"trying `{database.setup}` on a throwaway database")
    try:
        is_copied = make_a_copy(context, open_store(database, context.repo))
    except HealError as error:
        return text.line(context.redact(str(error)), 400)
    if is_copied:
        return None
    return "its user cannot create databases"


def _table(store: Database) -> str:
    env = json.dumps([name for name, _ in store.env])
    if any(template for _, template in store.env):
        env = "{ " + ", ".join(f'{name} = "{template}"' for name, template in store.env) + " }"
    lines = [
        f"[databases.{store.name}]",
        f"url = {json.dumps(store.url)}",
        f"env = {env}      # every variable through which the tests find it",
        f"setup = {json.dumps(store.setup, ensure_ascii=False)}",
        f"inputs = {json.dumps(store.inputs, ensure_ascii=False)}",
    ]
    if store.framework:
        lines.append(f"framework = {json.dumps(store.framework)}")
    return "\n".join(lines) + "\n"


def _commented(lines: str) -> str:
    return "".join(f"# {line}\n" for line in lines.splitlines())
