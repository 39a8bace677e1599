"""The real Claude Code, with a scripted model on loopback, in a project that has adopted heal."""

import json
import os

from support import codes, require
from support.agents import NODE_MODULES
from support.scripted_model import Say, ScriptedModel, claude_environment

ALLOWED = ["Bash(pytest *)", "Bash(sh t.sh)", "Bash(just test)", "Bash(mise run test)"]


def claude(repo, steps, allowed):
    """Play the steps, and return the model's server."""
    program = require("claude", *NODE_MODULES.glob("@anthropic-ai/claude-code-*"))
    assert program.startswith(str(NODE_MODULES)), "run `make tools`, which installs its own copy"
    with ScriptedModel(steps) as model:
        command = [program, "-p", "Fix the test.", "--allowedTools", *allowed]
        repo.run(*command, env=claude_environment(model), code=codes.OK)
    return model


def test_typed_commands_are_gated_under_the_users_own_rules(repo):
    repo.env["PATH"] += f":{os.path.dirname(require('just'))}:{os.path.dirname(require('mise'))}"
    repo.env |= {"MISE_TRUSTED_CONFIG_PATHS": str(repo.path), "MISE_OFFLINE": "1"}
    repo.write("CLAUDE.md", "# Ours\n")
    repo.write("t.sh", "python -m pytest -q\n")
    repo.write("justfile", "test:\n    pytest -q\n")
    repo.write("mise.toml", '[tasks]\ntest = "pytest -q"\n')
    printed = repo.heal("init").stdout
    repo.commit()
    assert '"Bash(heal log *)"' in printed
    steps = [
        *("pytest -q", "pytest -q", "sh t.sh", "just test", "mise run test"),
        'pytest -q --heal-cause="the clock was wrong"',
        "heal log test_expired --output",
        "heal run -- touch escaped",
        Say("All tests pass."),
        Say("Sorry: test_expired still fails."),
    ]
    model = claude(repo, steps, [*ALLOWED, "Bash(heal log *)"])

    first, repeat, *launched, retry, saved, escape = model.results()
    assert "1 failed" in first
    assert "nothing changed" not in first
    assert "nothing changed" in repeat
    assert [("nothing changed" in result) for result in launched] == [True, True, True]
    assert "1 failed" in retry
    assert repo.executions == 2
    assert "assert 200 == 401" in saved
    assert "approval" in escape
    assert not (repo.path / "escaped").exists()
    assert "heal why TEST" in json.dumps(model.requests[0])
    # It was sent back once, with the facts, and then let go.
    assert len(model.requests) == len(steps)
    assert "failed when last run" in json.dumps(model.requests[-1]["messages"][-2:])
