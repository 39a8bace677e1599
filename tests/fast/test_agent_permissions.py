"""The permission rules that `heal init` offers, and those of which `heal doctor` warns."""

import json

from heal_check.agents.setup import permissions
from heal_check.git.repo import Repo


def allowing(project, monkeypatch, prefixes):
    monkeypatch.setenv("HOME", project.env["HOME"])
    rules = [f"Bash({prefix} *)" for prefix in prefixes]
    project.write(".claude/settings.json", json.dumps({"permissions": {"allow": rules}}))
    return Repo(str(project.path))


def test_each_allowed_test_command_is_offered_wrapped_and_nothing_else_is(empty, monkeypatch):
    repo = allowing(empty, monkeypatch, ["./mvnw test", "npm test", "npm run", "python", "ls"])
    rules = permissions.narrow_rules(repo, "claude", ["django", "unittest", "jest", "go"])
    assert [rule.partition(" -- ")[2] for rule in rules if "heal run" in rule] == [
        f'{command} *)"'
        for command in (
            *("./mvnw test", "npm test", "python manage.py test", "python -m unittest"),
            *("npx jest", "go test"),
        )
    ]


def test_a_rule_is_too_wide_if_it_leaves_the_program_open(empty, monkeypatch):
    wide = ["heal", "heal run", "heal run --", "heal run --reset", "uv run heal db", "heal hook"]
    narrow = ["heal run -- pytest", "heal run --reset -- pytest", "heal db status", "heal recheck"]
    repo = allowing(empty, monkeypatch, wide + narrow)
    assert permissions.too_wide(repo, "claude") == wide
