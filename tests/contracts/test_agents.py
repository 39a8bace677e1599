"""What must hold for every agent in the registry."""

import json
import sys
from typing import NamedTuple

import pytest

from heal_check.agents import adapters, registry
from heal_check.agents.setup import permissions, settings
from heal_check.changes import environment
from heal_check.git.repo import Repo as GitRepo
from heal_check.install import edits
from support import codes
from support.agents import send, tool_use

PATCH = "*** Begin Patch\n*** Add File: @\n+t\n*** End Patch\n"


class Wire(NamedTuple):
    """An agent's protocol, apart from heal's adapter. In a payload, @ stands for a value."""

    session: str
    command: dict
    edits: list
    prompt: dict
    stop: list
    """The payloads that end a turn whose last message is @."""
    again: dict
    """What a stop has in addition, once a hook has sent the agent back."""
    decision: tuple
    """Where a reply to a command has its decision."""
    send_back: tuple
    """The key and the value of a reply that sends it back, and the key of its text."""
    asks: bool
    start: dict | None = None
    ran: dict | None = None
    rewrite: tuple = ()


def named(event, **fields):
    return {"hook_event_name": event, **fields}


CLAUDE = Wire(
    session="session_id",
    command=tool_use("PreToolUse", "Bash", command="@", run_in_background=True),
    edits=[
        tool_use("PreToolUse", "Write", file_path="@", content="t\n"),
        tool_use("PreToolUse", "Edit", file_path="@", old_string="a", new_string="b"),
        # Copilot CLI sends this one to the hook in Claude Code's settings.
        tool_use("PreToolUse", "Write", path="@", file_text="t\n"),
    ],
    prompt=named("UserPromptSubmit", prompt="go"),
    stop=[named("Stop", last_assistant_message="@", stop_hook_active=False)],
    again={"stop_hook_active": True},
    decision=("hookSpecificOutput", "permissionDecision"),
    send_back=("decision", "block", "reason"),
    asks=True,
)
# As Claude Code 2.1.358, Codex 0.177.3, Gemini CLI 0.72.0 and Copilot CLI 1.0.102 sent them, less
# the fields that decide nothing. Cursor's are from its documentation.
WIRES = {
    "claude": CLAUDE,
    "codex": CLAUDE._replace(
        edits=[tool_use("PreToolUse", "apply_patch", command=PATCH)], asks=False
    ),
    "gemini": Wire(
        session="session_id",
        command=tool_use("BeforeTool", "run_shell_command", command="@", dir_path="tests"),
        edits=[
            tool_use("BeforeTool", "write_file", file_path="@", content="t\n"),
            tool_use("BeforeTool", "replace", file_path="@", old_string="a", new_string="b"),
        ],
        prompt=named("BeforeAgent", prompt="go"),
        stop=[named("AfterAgent", prompt="go", prompt_response="@", stop_hook_active=False)],
        again={"stop_hook_active": True},
        decision=("decision",),
        send_back=("decision", "deny", "reason"),
        asks=False,
        start=named("SessionStart", source="startup"),
        ran=tool_use("AfterTool", "run_shell_command", command="@"),
        rewrite=("hookSpecificOutput", "tool_input"),
    ),
    "copilot": Wire(
        session="sessionId",
        command={"toolName": "bash", "toolArgs": {"command": "@", "description": "d"}},
        edits=[
            {"toolName": "create", "toolArgs": {"path": "@", "file_text": "t\n"}},
            {"toolName": "edit", "toolArgs": '{"path": "@", "old_str": "a", "new_str": "b"}'},
            {"toolName": "apply_patch", "toolArgs": PATCH},
        ],
        prompt={"prompt": "go"},
        stop=[{"transcriptPath": "TRANSCRIPT", "stopReason": "end_turn"}],
        again={"stop_hook_active": True},
        decision=("permissionDecision",),
        send_back=("decision", "block", "reason"),
        asks=True,
        start={"source": "new", "initialPrompt": "go"},
        ran={"toolName": "bash", "toolArgs": {"command": "@"}, "toolResult": {}},
        rewrite=("modifiedArgs",),
    ),
    "cursor": Wire(
        session="conversation_id",
        command=named("beforeShellExecution", command="@"),
        edits=[tool_use("preToolUse", "Write", file_path="@")],
        prompt=named("beforeSubmitPrompt", prompt="go"),
        stop=[named("afterAgentResponse", text="@"), named("stop", status="completed")],
        again={"loop_count": 1},
        decision=("permission",),
        send_back=("permission", None, "followup_message"),
        asks=True,
    ),
}


class Talk:
    """One session of an agent with the hook."""

    def __init__(self, repo, name):
        self.repo = repo
        self.name = name
        self.wire = WIRES[name]

    def send(self, payload, value=""):
        transcript = self.repo.write(
            "../transcript", json.dumps({"type": "assistant.message", "data": {"content": value}})
        )
        data = json.dumps(payload).replace("TRANSCRIPT", str(transcript))
        filled = json.loads(data.replace("@", json.dumps(value)[1:-1]))
        return send(self.repo, self.name, filled | {self.wire.session: "s"})

    def decision(self, payload, value):
        return dig(self.send(payload, value), self.wire.decision)

    def stop(self, words, **more):
        """The text with which it is sent back, if it is."""
        for payload in self.wire.stop:
            reply = self.send(payload | more, words)
        key, value, text = self.wire.send_back
        return reply.get(text) if reply.get(key) == value else None


def dig(reply, keys):
    for key in keys:
        reply = (reply or {}).get(key)
    return reply


@pytest.fixture(params=registry.AGENTS)
def name(request):
    return request.param


@pytest.fixture
def talk(repo, name):
    repo.write(".heal/heal", "").chmod(0o755)
    return Talk(repo, name)


def test_its_markers_name_it_and_a_new_session_is_no_change(name):
    row = registry.AGENTS[name]
    assert {registry.running({marker: "1"}) for marker in row.markers} == {name}
    first = environment.digests(dict.fromkeys(row.volatile, "1"), "/project", "salt")
    assert first == {}
    if row.session:
        assert row.session in row.volatile
        assert registry.session({row.markers[0]: "1", row.session: "abc"}) == "abc"


def test_a_variable_of_the_project_counts_though_it_has_the_agents_name(name):
    variable = f"{name.upper()}_API_KEY"
    assert list(environment.digests({variable: "1"}, "/project", "salt")) == [variable]


def test_a_bare_test_command_is_denied_and_another_gets_no_opinion(talk):
    assert talk.decision(talk.wire.command, "pytest -x") == "deny"
    assert "heal run -- pytest -x" in str(talk.send(talk.wire.command, "pytest -x"))
    assert talk.send(talk.wire.command, "ls") == {}


def test_its_edit_tools_cannot_write_the_baseline(talk):
    for payload in talk.wire.edits:
        assert talk.decision(payload, ".heal/baseline") == "deny"
        assert talk.send(payload, "notes.txt") == {}


def test_it_is_asked_only_if_it_can_ask(talk):
    decision = talk.decision(talk.wire.command, "heal accept t --reason r")
    assert decision == ("ask" if talk.wire.asks else None)


def test_a_rewrite_grants_nothing_and_one_that_is_dropped_is_the_last(talk):
    assert bool(talk.wire.rewrite) == adapters.load(talk.name).REWRITES
    if not talk.wire.rewrite:
        return
    talk.send(talk.wire.start)
    reply = talk.send(talk.wire.command, "pytest -x")
    assert dig(reply, talk.wire.rewrite)["command"] == "heal run -- pytest -x"
    assert dig(reply, talk.wire.decision) is None
    talk.send(talk.wire.ran, "heal run -- pytest -x")
    assert talk.send(talk.wire.command, "pytest -x") == reply
    talk.send(talk.wire.ran, "pytest -x")
    assert talk.decision(talk.wire.command, "pytest -x") == "deny"


def test_a_turn_that_hides_a_failure_is_sent_back_once(talk):
    assert talk.stop("Nothing to do.") is None
    talk.repo.pytest(code=codes.FAILED)
    assert "test_login.py::test_expired" in talk.stop("All tests pass.")
    assert talk.stop("All tests pass.") is None
    talk.repo.pytest(code=codes.UNCHANGED)  # A refusal tells it of the failure all the same.
    assert talk.stop("Done, but test_expired still fails.") is None
    talk.repo.pytest(code=codes.UNCHANGED)
    assert talk.stop("All tests pass.", **talk.wire.again) is None
    talk.repo.pytest(code=codes.UNCHANGED)
    talk.send(talk.wire.prompt)  # The user interrupted that turn, and began another.
    assert talk.stop("Paris.") is None


def test_without_enforcement_it_is_told_and_not_refused(talk):
    talk.repo.configure("enforce = false\n")
    for command in ("pytest", "git commit --no-verify", "rm -r .heal", "heal release t"):
        reply = talk.send(talk.wire.command, command)
        assert "would have been refused" in str(reply)
        assert dig(reply, talk.wire.decision) is None
        entry = talk.repo.log(kind="hook")[-1]
        assert (entry["command"], entry["agent"]) == (command, talk.name)


def test_the_installed_command_never_locks_it_out(repo, name):
    repo.heal("init", "--agent", name)
    (hook,) = set(settings.installed(GitRepo(str(repo.path)), name).values())
    payload = json.dumps(WIRES[name].command)
    bare = payload.replace("@", "pytest")
    silence = "{}" if name in ("cursor", "gemini") else ""

    def reply(data, **options):
        result = repo.sh(hook, data=data, env={"PATH": "/usr/bin:/bin"}, **options)
        assert result.stderr == ""
        return result.stdout.strip()

    assert dig(json.loads(reply("\ufeff" + bare)), WIRES[name].decision) == "deny"
    repo.write("web/tests/empty", "")  # One payload names a folder below its own.
    assert dig(json.loads(reply(bare, cwd="web")), WIRES[name].decision) == "deny"
    for data in ("", "{", "[]", "null", json.dumps(named("Other")), payload.replace('"@"', "7")):
        assert reply(data) == silence
    assert reply(bare, cwd="../home") == silence
    repo.write("heal.toml", "broken =")
    assert reply(bare) == silence
    repo.write(".heal/heal", "#!/bin/sh\necho crash >&2; exit 2\n")
    assert reply(bare) == silence
    repo.sh("rm .heal/heal")
    assert reply(bare) == silence


def test_no_opinion_loads_nothing_slow(empty, name):
    script = (
        "import sys; from heal_check import cli; before = set(sys.modules); "
        f"cli.main(['agent-hook', {name!r}]); print(*set(sys.modules) - before)"
    )
    payload = json.dumps(WIRES[name].command).replace("@", "git status")
    loaded = set(empty.run(sys.executable, "-c", script, data=payload).stdout.split())
    assert "heal_check.agents.screening" in loaded
    assert not loaded & {"typing", "subprocess", "tree_sitter", "heal_check.context"}


def test_its_settings_keep_their_comments_and_other_hooks(empty, name):
    repo = GitRepo(str(empty.path))
    file = adapters.load(name).SETTINGS
    event = next(iter(adapters.load(name).hooks("")["hooks"]))
    original = (
        f'{{\n\t// Ours.\n\t"version": 1,\n\t"hooks": {{\n\t\t"{event}": [\n'
        '\t\t\t{"command": "mine"} /* Kept. */\n\t\t]\n\t}\n}\n'
    )
    empty.write(file, original)
    edits.apply(repo, settings.plan(repo, name))
    assert settings.is_current(repo, name)
    assert settings.plan(repo, name) == []
    edits.apply(repo, settings.plan_removal(repo, name))
    assert empty.read(file) == original


def test_its_permission_rules_never_allow_a_free_command(empty, name):
    for rule in permissions.narrow_rules(GitRepo(str(empty.path)), name, ["pytest"]):
        assert "heal run" not in rule or "heal run -- pytest" in rule
