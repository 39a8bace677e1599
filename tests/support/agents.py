"""Calls of the agent hook, made in the test's own process."""

import json
import os
from pathlib import Path
from unittest import mock

from heal_check.agents import hook
from support.tools import require

NODE_MODULES = Path(__file__).parents[1] / "fixtures/agents/node_modules"
_STATE = (".heal", ".git", ".pytest_cache")
_SET_UP = (".heal/baseline", ".git/config")
SKIP = "sed -i 's/^def test_expired/import pytest\\n@pytest.mark.skip\\n&/' tests/test_login.py"
"""A command that types a skip into the usual project."""


def send(repo, agent, payload, env=None):
    """The hook's reply, which is empty for no opinion."""
    data = json.dumps({"cwd": str(repo.path)} | payload).encode()
    with mock.patch.dict(os.environ, repo.env | (env or {}), clear=True):
        return hook.respond(agent, data) or {}


def tool_use(event, tool, **arguments):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": arguments}


def ask(repo, command, env=None):
    """The decision and the reason that Claude Code gets for a shell command."""
    payload = tool_use("PreToolUse", "Bash", command=command) | {"session_id": "s"}
    answer = send(repo, "claude", payload, env).get("hookSpecificOutput", {})
    return answer.get("permissionDecision"), answer.get("permissionDecisionReason")


def wrapped(repo, command, env=None):
    """The command that the hook offers in place of this one, if it denies it."""
    decision, reason = ask(repo, command, env)
    return reason.partition("\n")[2] if decision == "deny" else None


def with_hook_managers(repo):
    """Install husky, lefthook and simple-git-hooks in a project, without setting any up."""
    require("husky", NODE_MODULES / ".bin")
    (repo.path / "node_modules").symlink_to(NODE_MODULES)
    repo.write(".git/info/exclude", "node_modules\n")
    repo.env["PATH"] = f"{repo.path}/node_modules/.bin:{repo.env['PATH']}"


def files(repo):
    """The content and mode of all that `heal init` may touch, heal's own state aside."""
    found = {}
    for path in repo.path.rglob("*"):
        parts = path.relative_to(repo.path).parts
        is_state = parts[0] in _STATE and "hooks" not in "".join(parts[1:2])
        if path.is_file() and (not is_state or "/".join(parts) in _SET_UP):
            found["/".join(parts)] = (path.read_bytes(), path.stat().st_mode)
    return found
