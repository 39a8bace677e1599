"""The agent hook, where its answer depends on real commits and real runs."""

import pytest

from support import BIN, codes
from support.agents import SKIP, ask, send, tool_use, wrapped


def stop(repo, words, session="s"):
    """The reason with which Claude Code is sent back, if it is."""
    payload = {"hook_event_name": "Stop", "session_id": session, "last_assistant_message": words}
    return send(repo, "claude", payload).get("reason")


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
    assert repo.git("diff", "--cached").stdout == ""
    assert repo.git("count-objects").stdout == objects
    repo.git("add", "-A")
    assert ask(repo, "git commit -m x")[0] == "deny"
    assert ask(repo, "git commit -m x app.py")[0] is None


def test_without_git_hooks_a_commit_that_cannot_be_foreseen_must_come_alone(repo):
    def gemini(command):
        payload = tool_use("BeforeTool", "run_shell_command", command=command, dir_path="tests")
        return send(repo, "gemini", payload).get("reason")

    for command in (
        f"{SKIP} && git commit -am x",
        f"git commit --allow-empty -m x; {SKIP}; git commit -am y",
    ):
        assert "as a command of its own" in gemini(command)
        assert ask(repo, command)[0] is None
    repo.sh("echo 'x = 1' >>app.py")
    for command in (
        "git status && git add -A && git commit -m x && git push",
        "git add ../app.py && git commit -m x && git add -A && git commit -m y",
        "touch a && git commit --dry-run",
        "git init ../../new && cd ../../new && touch a && git add a && git commit -m x",
    ):
        assert gemini(command) is None
    repo.sh(SKIP)
    assert "heal quarantine" in gemini("git commit -m x ../app.py && git commit -am y")


def test_a_command_that_sets_its_own_path_is_wrapped_so_that_it_runs(repo):
    repo.sh(wrapped(repo, f"PATH=/usr/bin:/bin {BIN}/pytest"), code=codes.FAILED)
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
        "bash <<EOF\npytest -q\nEOF",
        "docker compose exec -T app pytest -q",
    ],
)
def test_the_answer_to_an_indirect_command_runs_as_printed_and_only_once(repo, command):
    # Like a container, this docker passes none of heal's variables on.
    docker = '#!/bin/sh\nshift 4\nexec env -i PATH="$PATH" COUNTER="$COUNTER" "$@"\n'
    repo.write("../bin/docker", docker).chmod(0o755)
    repo.env["PATH"] = f"{repo.path.parent}/bin:{repo.env['PATH']}"
    answer = wrapped(repo, command)
    assert ask(repo, answer)[0] is None
    assert "1 failed" in repo.sh(answer, code=None).stdout
    assert "nothing changed" in repo.sh(answer, code=None).stderr
    assert repo.executions == 1


def test_a_turn_ends_freely_once_the_test_passes(repo):
    repo.pytest(code=codes.FAILED)
    repo.edit_app(returns=401)
    repo.pytest(code=codes.OK)
    assert stop(repo, "All tests pass.") is None


def test_a_turn_is_not_held_to_the_failures_of_a_person_or_of_another_session(repo):
    repo.as_person("run", "--", "pytest", code=codes.FAILED)
    assert stop(repo, "Done.") is None
    assert stop(repo, "Done.", session="other") is None
    repo.edit_app(returns=201)
    repo.pytest(code=codes.FAILED, env={"CLAUDE_CODE_SESSION_ID": "other"})
    assert stop(repo, "Done.") is None
    assert "test_expired" in stop(repo, "Done.", session="other")


def test_a_turn_is_not_held_to_an_old_failure(repo):
    repo.write("other.py", "x = 1\n")
    repo.pytest(code=codes.FAILED)
    assert repo.heal("why", "test_expired", "--json").json()["cause"] == "old"
    assert stop(repo, "Done.") is None


def test_without_enforcement_a_turn_ends_with_a_note(repo):
    repo.configure("enforce = false\n")
    repo.pytest(code=codes.FAILED)
    reply = send(repo, "claude", {"hook_event_name": "Stop", "last_assistant_message": "Done."})
    assert list(reply) == ["systemMessage"]
    assert "test_expired" in repo.log(kind="hook")[0]["reason"]
