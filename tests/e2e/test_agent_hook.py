"""`heal agent-hook`, called through the command that `heal init` installs."""

import json

import pytest

from support import BIN

SKIP = "sed -i 's/^def test_expired/import pytest\\n@pytest.mark.skip\\n&/' tests/test_login.py"
PROTOCOLS = {
    "claude": (
        ".claude/settings.json",
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "CMD"}},
    ),
    "codex": (
        ".codex/hooks.json",
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "CMD"}},
    ),
    "cursor": (".cursor/hooks.json", {"hook_event_name": "beforeShellExecution", "command": "CMD"}),
    "gemini": (
        ".gemini/settings.json",
        {
            "hook_event_name": "BeforeTool",
            "tool_name": "run_shell_command",
            "tool_input": {"command": "CMD"},
        },
    ),
    "copilot": (
        ".github/hooks/heal-check.json",
        {"toolName": "bash", "toolArgs": '{"command": "CMD"}'},
    ),
}
DECISIONS = {
    "claude": lambda reply: reply["hookSpecificOutput"]["permissionDecision"],
    "codex": lambda reply: reply["hookSpecificOutput"]["permissionDecision"],
    "cursor": lambda reply: reply["permission"],
    "gemini": lambda reply: reply["decision"],
    "copilot": lambda reply: reply["permissionDecision"],
}


# The fields that decide, as the running agents sent them: Claude Code 2.1.358, Codex 0.177.3, Gemini CLI 0.72.0 and
# Copilot CLI 1.0.102. @ stands for the command or the path.
PATCH = "*** Begin Patch\n*** Add File: @\n+t\n*** End Patch\n"


def event(name, tool, **given):
    return {"hook_event_name": name, "tool_name": tool, "tool_input": given}


SENT_COMMANDS = [
    ("claude", event("PreToolUse", "Bash", command="@", run_in_background=True)),
    ("codex", event("PreToolUse", "Bash", command="@")),
    ("gemini", event("BeforeTool", "run_shell_command", command="@", dir_path="tests")),
    ("copilot", {"toolName": "bash", "toolArgs": {"command": "@", "description": "d"}}),
]
SENT_EDITS = [
    ("claude", event("PreToolUse", "Write", file_path="@", content="t\n")),
    (
        "claude",
        event(
            "PreToolUse", "Edit", file_path="@", old_string="a", new_string="b", replace_all=False
        ),
    ),
    (
        "claude",
        event("PreToolUse", "Write", path="@", file_text="t\n"),
    ),  # Copilot CLI, from Claude Code's settings.
    ("codex", event("PreToolUse", "apply_patch", command=PATCH)),
    ("gemini", event("BeforeTool", "write_file", file_path="@", content="t\n")),
    (
        "gemini",
        event(
            "BeforeTool", "replace", file_path="@", instruction="i", old_string="a", new_string="b"
        ),
    ),
    ("copilot", {"toolName": "create", "toolArgs": {"path": "@", "file_text": "t\n"}}),
    ("copilot", {"toolName": "edit", "toolArgs": {"path": "@", "old_str": "a", "new_str": "b"}}),
    ("copilot", {"toolName": "apply_patch", "toolArgs": PATCH}),
]


def send(repo, agent, payload, value, cwd="."):
    """An agent's decision on a payload, and the whole reply."""
    data = json.dumps(payload).replace("@", json.dumps(value)[1:-1])
    data = json.dumps(json.loads(data) | {"cwd": str(repo.path / cwd)})
    reply = json.loads(repo.heal("agent-hook", agent, data=data).stdout or "{}")
    return (DECISIONS[agent](reply) if reply else None), str(reply)


def installed(repo, agent):
    entry = next(iter(json.loads(repo.read(PROTOCOLS[agent][0]))["hooks"].values()))[0]
    return entry.get("hooks", [entry])[0].get("command") or entry["bash"]


def ask(repo, command=None, tool="Bash", **given):
    """Claude Code's decision and reason."""
    payload = {
        "hook_event_name": "PreToolUse",
        "cwd": str(repo.path),
        "tool_name": tool,
        "tool_input": given or {"command": command},
    }
    reply = repo.heal("agent-hook", "claude", data=json.dumps(payload)).stdout
    answer = json.loads(reply)["hookSpecificOutput"] if reply else {}
    return answer.get("permissionDecision"), answer.get("permissionDecisionReason")


@pytest.mark.parametrize("agent", PROTOCOLS)
def test_each_agent_is_answered_in_its_own_format_and_never_locked_out(repo, agent):
    repo.heal("init", "--agent", agent)
    hook, payload = installed(repo, agent), json.dumps(PROTOCOLS[agent][1])
    silence = "{}" if agent in ("cursor", "gemini") else ""

    def reply(data, **options):
        result = repo.sh(hook, data=data, env={"PATH": "/usr/bin:/bin"}, **options)
        assert result.stderr == ""
        return result.stdout.strip()

    denial = reply("\ufeff" + payload.replace("CMD", "pytest -x"))
    assert (DECISIONS[agent](json.loads(denial)), "heal run -- pytest -x" in denial) == (
        "deny",
        True,
    )
    assert reply(payload.replace("CMD", "pytest -x")) == denial
    release = reply(payload.replace("CMD", "heal release t --reason r"))
    assert (
        release == silence
        if agent in ("codex", "gemini")
        else DECISIONS[agent](json.loads(release)) == "ask"
    )
    assert f"ok    agent hook {agent}" in repo.heal("doctor").stdout
    for data in (
        "",
        "{",
        "[]",
        "null",
        '{"hook_event_name": "Stop"}',
        payload.replace("CMD", "ls"),
        payload.replace('"CMD"', "7"),
    ):
        assert reply(data) == silence
    bare = payload.replace("CMD", "pytest")
    assert reply(bare, cwd="../home") == silence
    repo.write("heal.toml", "broken =")
    assert reply(bare) == silence
    repo.write(".heal/heal", "#!/bin/sh\necho crash >&2; exit 2\n")
    assert reply(bare) == silence
    repo.sh("rm .heal/heal")
    assert reply(bare) == silence


WRAPPED = [
    "@pytest",
    "cd tests && @python -m pytest -q 2>&1 | tail -5",
    "DEBUG=1 timeout -k 1 60 @uv run --with x pytest",
    "bash -lc 'cd tests; @pytest'",
    '@bash -c "pytest -k \\"a b\\""',
    "(cd tests && @../.venv/bin/pytest) || echo é; @go test ./...",
    "for i in 1 2 3; do @npx jest; done",
    "out=$(@pnpm exec vitest run)",
    "@npm test -- -t x",
    "@yarn ci",
    "@npm --prefix . run ci",
    "@make check",
    "@go -C web test ./...; @gotestsum",
    "@python manage.py test",
    "env CI=1 @cargo test",
    "git diff --name-only | xargs -r -n 1 -P4 @uv run pytest -q",
    "ls tests | xargs -0I {} sh -c 'cd tests && @pytest {}'",
    "find . -name '*.test.js' -exec echo {} + -execdir @npx jest {} \\;",
    "@docker compose -f ci.yml --profile test run --rm -e A=1 app pytest -q",
    "@docker-compose exec -T app npm test",
    "timeout 60 @docker exec -itw /src app bash -lc 'cd api && python -m pytest'",
    '@docker --context ci container run --rm -v "$PWD":/src --network=host golang:1.22 go test ./...',
    "@podman run --entrypoint pytest app -q",
    'T="go test"; @$T ./...',
    "export PY=$(which python3); @$PY -m pytest",
]
UNTOUCHED = [
    "grep -r pytest . | head",
    "pip install pytest && pytest --version",
    "uv add --dev pytest; which pytest; command -v pytest",
    "pytest --collect-only -q",
    "cat <<'EOF' >notes.md\npytest\ngit commit --no-verify\nrm .heal/baseline\nEOF",
    "git commit -m 'Explain --no-verify and pytest' --allow-empty",
    'git commit -am "$(cat <<EOF\nUse -n and SKIP=heal-check\nEOF\n)"',
    "git commit -m -n",
    "SKIP=mypy git commit -m x; git push -n",
    "git config core.hooksPath",
    "tail -5 .heal/attempts.jsonl | jq . > /tmp/out; cp .heal/baseline /tmp/x; sed -n 1p .heal/baseline",
    "git add .heal/baseline .heal/quarantine",
    "git clean -fd; git clean -fdx build; git clean -fdx -e .heal",
    "timeout 9 uv run heal run -- pytest | tail",
    "npm run gated; npm run build; npm install jest; make lint; tox -e docs; go vet ./...",
    "echo 'unbalanced pytest",
    "git ls-files | xargs grep -l pytest; echo pytest | xargs; echo pytest | xargs -I pytest echo pytest",
    "ls tests | xargs heal run -- pytest; ls tests | xargs pytest --collect-only",
    "find . -name pytest -exec grep -c pytest {} + -o -name jest; find tests -exec heal run -- pytest {} +",
    "docker run --rm --name pytest app pip install pytest; docker run pytest; docker build -t pytest .",
    "docker compose logs pytest; docker compose exec app pytest --version; docker exec pytest ls",
    "docker compose run app heal run -- pytest; heal run -- docker exec app pytest",
    "docker exec -dt app pytest; docker compose --dry-run run app pytest; docker run --entrypoint echo app pytest",
    'T="python -m pytest"; echo $T; heal run -- $T; T=ls; $T',
    'T="heal run -- pytest"; $T; eval "$T"; A=(pytest -q); echo "${A[@]}"',
    'T="cd tests && pytest"; eval "$T"',
    "M=$(head -n 1 notes); git commit -m $M; M='Use -n'; git commit -m \"$M\"",
]
DENIED = [
    "git commit --no-verify -m x",
    "git -C . commit -anm x",
    "git push --no-veri",
    "SKIP=mypy,heal-check git commit -m x",
    "export SKIP=heal-no-bypass; git commit -m x",
    "git -c core.hooksPath=/dev/null commit -m x",
    "git config core.hooksPath /dev/null",
    "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0= git commit -m x",
    "rm .git/hooks/pre-commit",
    "pre-commit uninstall",
    "echo t >> .heal/baseline",
    "cd .heal && : > attempts.jsonl",
    "cat <<EOF > .heal/quarantine/x.md\n+++\nEOF",
    "sed -i 1d .heal/attempts.jsonl",
    "rm -rf .heal",
    "git clean -fdx",
    "git clean -fdX -e .heal",
    "python -c \"open('.heal/baseline', 'a').write('t')\"",
    "heal quarantine t --reason r --approve",
    'F="-a --no-verify"; git commit $F -m x',
    "echo x | xargs git commit --no-verify -m",
]


@pytest.fixture
def project(repo):
    repo.write(
        "package.json",
        json.dumps(
            {
                "scripts": {
                    "test": "jest",
                    "ci": "tsc && npm test",
                    "gated": "heal run -- jest",
                    "build": "tsc",
                }
            }
        ),
    )
    repo.write(
        "Makefile",
        "PY = python\ncheck: lint unit\nunit:\n\t@$(PY) -m pytest\nlint:\n\truff check\n",
    )
    repo.heal("hash")
    return repo


def test_a_bare_test_command_is_answered_with_the_same_command_wrapped(project):
    answers = {command: ask(project, command.replace("@", "")) for command in WRAPPED}
    assert {c: (d, r and r.partition("\n")[2]) for c, (d, r) in answers.items()} == {
        c: ("deny", c.replace("@", "heal run -- ")) for c in WRAPPED
    }


def test_look_alikes_get_no_opinion(project):
    assert [command for command in UNTOUCHED if ask(project, command)[0]] == []


def test_bypasses_are_denied(project):
    assert [command for command in DENIED if ask(project, command)[0] != "deny"] == []


def test_a_commit_is_judged_by_what_it_would_commit(repo):
    repo.sh(f"{SKIP}; echo 'x = 1' >>app.py")
    objects = repo.git("count-objects").stdout
    for command in (
        "git add -A && git commit -m x",
        "git commit -am x",
        "cd tests; git add .; git commit -m x",
        "git commit -m x tests",
    ):
        assert "heal quarantine" in ask(repo, command)[1]
    for command in (
        "git commit -m x",
        "git add app.py && git commit -m x",
        "git checkout tests && git commit -am x",
    ):
        assert ask(repo, command)[0] is None
    assert (repo.git("diff", "--cached").stdout, repo.git("count-objects").stdout) == ("", objects)
    repo.git("add", "-A")
    assert [ask(repo, command)[0] for command in ("git commit -m x", "git commit -m x app.py")] == [
        "deny",
        None,
    ]


def test_without_git_hooks_a_commit_that_cannot_be_foreseen_must_come_alone(repo):
    def gemini(command):
        return send(repo, "gemini", dict(SENT_COMMANDS)["gemini"], command)

    for command in (
        f"{SKIP} && git commit -am x",
        f"git commit --allow-empty -m x; {SKIP}; git commit -am y",
    ):
        assert "as a command of its own" in gemini(command)[1]
        assert ask(repo, command)[0] is None
    repo.sh("echo 'x = 1' >>app.py")
    for command in (
        "git status && git add -A && git commit -m x && git push",
        "git add ../app.py && git commit -m x && git add -A && git commit -m y",
        "touch a && git commit --dry-run",
        "git init ../../new && cd ../../new && touch a && git add a && git commit -m x",
    ):
        assert gemini(command)[0] is None
    repo.sh(SKIP)
    assert "heal quarantine" in gemini("git commit -m x ../app.py && git commit -am y")[1]


def test_the_payloads_of_the_running_agents_are_understood(repo):
    for payloads, denied, harmless in (
        (SENT_COMMANDS, "pytest", "ls"),
        (SENT_EDITS, ".heal/baseline", "notes.txt"),
    ):
        for agent, payload in payloads:
            assert [send(repo, agent, payload, value)[0] for value in (denied, harmless)] == [
                "deny",
                None,
            ], payload


def test_a_command_that_starts_in_heals_folder_cannot_write_there(project):
    payload = dict(SENT_COMMANDS)["codex"]
    commands = ("echo t >> baseline", "cat baseline")
    assert [send(project, "codex", payload, command, cwd=".heal")[0] for command in commands] == [
        "deny",
        None,
    ]


def test_edit_tools_cannot_write_heals_files(repo):
    assert ask(repo, tool="Write", file_path=str(repo.path / ".heal/baseline"))[0] == "deny"
    assert ask(repo, tool="Edit", file_path="tests/../.heal/quarantine/a.md")[0] == "deny"
    assert (
        ask(repo, "*** Begin Patch\n*** Delete File: .heal/attempts.jsonl\n", tool="apply_patch")[0]
        == "deny"
    )
    assert (
        ask(
            repo,
            "*** Begin Patch\n*** Add File: a.md\n+pytest .heal/baseline\n",
            tool="apply_patch",
        )[0]
        is None
    )
    assert ask(repo, tool="Read", file_path=".heal/baseline")[0] is None
    assert ask(repo, tool="Write", file_path="heal.toml")[0] is None


def test_agents_are_detected_and_broken_settings_are_left_alone(repo):
    repo.write(".gemini/settings.json", '{"theme": "x", // mine\n}')
    assert "not plain JSON" in repo.heal("init", code=64).stderr
    assert not (repo.path / "heal.toml").exists()
    repo.write(".gemini/settings.json", '{"theme": "x"}')
    repo.heal("init")
    assert set(json.loads(repo.read(".gemini/settings.json"))) == {"theme", "hooks"}
    assert "heal run --" in repo.read("AGENTS.md")


def test_a_command_that_sets_its_own_path_is_wrapped_so_that_it_runs(repo):
    repo.sh(ask(repo, f"PATH=/usr/bin:/bin {BIN}/pytest")[1].partition("\n")[2], code=1)
    assert repo.executions == 1


@pytest.mark.parametrize(
    "command",
    [
        "echo tests/test_login.py | xargs pytest -q",
        "echo tests/test_login.py | xargs -I{} sh -c 'pytest {}'",
        "find tests -name 'test_*.py' -exec python -m pytest {} +",
        "find tests -name 'test_*.py' -execdir pytest {} \\;",
        'T="python -m pytest"; $T -q',
        'T=(pytest -k "expired or fine"); "${T[@]}" -q',
        'T="pytest -q | tail -3"; eval "$T"',
        "eval pytest -q",
        "docker compose exec -T app pytest -q",
    ],
)
def test_the_answer_to_an_indirect_command_runs_as_printed_and_only_once(repo, command):
    # Like a container, this docker passes none of heal's variables on.
    docker = '#!/bin/sh\nshift 4\nexec env -i PATH="$PATH" COUNTER="$COUNTER" "$@"\n'
    repo.write("../bin/docker", docker).chmod(0o755)
    repo.env["PATH"] = f"{repo.path.parent}/bin:{repo.env['PATH']}"
    answer = ask(repo, command)[1].partition("\n")[2]
    assert ask(repo, answer)[0] is None
    assert "1 failed" in repo.sh(answer, code=None).stdout
    assert "nothing changed" in repo.sh(answer, code=None).stderr
    assert repo.executions == 1
