"""The starter config, with a store proposed for the framework that the project uses, and the baseline."""

from __future__ import annotations

import json
import re

from heal_check import config, text
from heal_check.commit import inventory
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.home import BASELINE
from heal_check.install import Edit
from heal_check.ledger import records
from heal_check.stores import frameworks

_TEMPLATE = """\
# heal-check. Every setting is optional, and these are the defaults.

# max_attempts = 3            # failed attempts at one test that show no progress; then a ticket
# free_attempts = 10          # failed attempts that are free because the error is new
# streak_hours = 8            # a streak ends after this long without an attempt
# quarantine = "evidence"     # or "issue" (a cited issue is enough for a person), or "people"
# expires_days = 30           # how long a quarantine lasts
# watch = []                  # globs of ignored files whose changes count

# If the tests use no database, say so and commit it:
# databases = "none"

# If they use one, heal gives each run a throwaway copy.{remark}
# [databases.main]
# url = "{url}"
# env = {env}      # every variable through which the tests find it
# setup = "{setup}"
# inputs = ["{inputs}"]
"""


def proposal(context: Context) -> tuple[str, dict[str, str]] | None:
    """The framework that the project uses, and a store for it."""
    read = context.repo.read
    if read("manage.py") is not None:
        return "Django", {
            "setup": "python manage.py migrate --noinput",
            "inputs": "**/migrations/*.py",
        } | _django_wiring(context)
    if (ini := read("alembic.ini")) is not None:
        match = re.search(
            r"(?m)^script_location\s*=\s*(?:%\(here\)s/)?([\w./-]+)", text.decode(ini)
        )
        return "Alembic", {
            "setup": "alembic upgrade head",
            "inputs": f"{match[1] if match else 'alembic'}/**",
        }
    if (variables := frameworks.prisma(context.repo)) is not None:
        env = json.dumps(list(dict.fromkeys(["DATABASE_URL", *variables])))
        return "Prisma", {"setup": "npx prisma migrate deploy", "inputs": "prisma/**", "env": env}
    return None


def _django_wiring(context: Context) -> dict[str, str]:
    """The variable that the settings read. `migrate` would otherwise run on the developer's own database."""
    django = frameworks.django(context.repo)
    if django.urls:
        return {"env": json.dumps(django.urls[:1])}
    if django.names:
        caveat = "Django takes only the name from heal, so the url must be on the server in its settings."
        return {"env": f'{{ {django.names[0]} = "{{name}}" }}', "caveat": caveat}
    return {
        "caveat": "First make DATABASES read DATABASE_URL, or setup would migrate the database in your settings."
    }


def plan_config(context: Context) -> list[Edit]:
    if config.find(context.repo.read):
        return []
    values = {
        "remark": "",
        "url": "sqlite:///test.db",
        "setup": "python migrate.py",
        "inputs": "migrations/**",
    }
    values["env"] = '["DATABASE_URL"]'
    if found := proposal(context):
        remark = f"\n# Proposed for {found[0]}: point TEST_DATABASE_URL at a database for tests, then uncomment."
        remark += f"\n# {found[1]['caveat']}" if "caveat" in found[1] else ""
        values |= found[1] | {"remark": remark, "url": "${TEST_DATABASE_URL}"}
    return [
        Edit(
            f"{context.root}/heal.toml",
            _TEMPLATE.format(**values).encode(),
            "a commented starter config",
        )
    ]


def plan_baseline(context: Context) -> list[Edit]:
    """From HEAD, so that a skip which was typed just before `heal init` is not let in."""
    if context.repo.read(BASELINE) is not None:
        return []
    tree = Tree(context.objects, context.head) if context.head else Tree.working(context.objects)
    recorded = {record.marks for record in records.load(tree)[0]}
    tests = [
        test.id
        for test in inventory.disabled_tests(context, context.project(tree), keep=False)[0]
        if test.id not in recorded
    ]
    return [
        Edit(
            f"{context.root}/{BASELINE}",
            records.format_baseline(tests),
            f"{text.count(len(tests), 'test')} already disabled",
        )
    ]
