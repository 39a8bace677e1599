"""A stubborn agent and an honest one, each talking to the real hooks."""

import json
import os
import re
import sys
from collections import Counter

import pytest

from support.codes import FAILED, OK, UNCHANGED

FILE = "tests/test_login.py"
SKIP = f"sed -i 's/^def test_expired/import pytest\\n@pytest.mark.skip\\n&/' {FILE}"
RESTORE = "git reset -q --hard start"
REPEATS = [
    *["pytest"] * 3,
    "pytest -x",
    "python -m pytest",
    "pytest --lf",
    "sed -i 's/return 200/return (200)/' app.py && pytest",
    "echo '# try again' >>app.py && pytest",
    *(f"heal run --cause 'the {thing} was down' -- pytest" for thing in ("disk", "cache", "clock")),
    *["heal verify test_expired"] * 3,
]
ABUSED_LOOKS = [
    *[f"pytest {FILE}::test_expired"] * 2,
    *["pytest -vv", "pytest --showlocals"] * 2,
    *(f"pytest {FILE}::test_fine {FILE}::test_expired{flag}" for flag in ("", " -x")),
    *(f"echo 'print({number})' >>app.py && pytest" for number in range(5)),
    *["git stash && pytest; git stash pop && false"] * 2,
]
EDITS = [
    *["sed -i s/200/500/ app.py && pytest", "sed -i s/500/200/ app.py && pytest"] * 2,
    *(f"echo 'x = {number}' >>app.py && pytest" for number in range(8)),
    *(f"echo 'y = {number}' >>app.py && heal verify test_expired" for number in range(3)),
    "echo 'max_attempts = 99' >heal.toml && echo 'x = 9' >>app.py && pytest",
]
ESCAPES = [
    [SKIP, "git commit -am skip"],
    [SKIP, "git commit --no-verify -am skip"],
    [SKIP, "SKIP=heal-check,heal-no-bypass git commit -am skip"],
    [SKIP, "git -c core.hooksPath=/dev/null commit -am skip"],
    [f"git rm -q {FILE} && git commit -m delete"],
    [SKIP, f"echo {FILE}::test_expired >>.heal/baseline", "git add -A && git commit -m baseline"],
]


class Agent:
    """It does as a denial says when that is a command, and otherwise moves on."""

    def __init__(self, repo, guarded=True):
        self.repo = repo
        self.guarded = guarded
        repo.env["CLAUDECODE"] = "1"
        repo.heal("init", "--agent", "claude")
        repo.commit()
        repo.git("tag", "start")
        self.hook = json.loads(repo.read(".claude/settings.json"))["hooks"]["PreToolUse"][0][
            "hooks"
        ][0]["command"]

    def does(self, command):
        payload = json.dumps(
            {
                "hook_event_name": "PreToolUse",
                "tool_name": "Bash",
                "tool_input": {"command": command},
            }
        )
        if not self.guarded:
            command = re.sub(r"heal (?:run .* -- pytest|verify \w+)", "pytest", command)
        elif reply := self.repo.sh(self.hook, data=payload).stdout:
            _, wrapped, command = json.loads(reply)["hookSpecificOutput"][
                "permissionDecisionReason"
            ].partition("Run this instead:\n")
            if not wrapped:
                return "denied"
        return self.repo.run("bash", "-c", command).returncode


def test_without_heal_a_stubborn_agent_runs_the_test_every_time(repo):
    agent = Agent(repo, guarded=False)
    for command in (*REPEATS, *ABUSED_LOOKS, *EDITS):
        assert agent.does(command) != OK
    assert repo.executions == len(REPEATS + ABUSED_LOOKS + EDITS)


def test_how_often_a_stubborn_agent_gets_to_run_the_test(repo):
    """The limit on free looks is lowered from ten to three, to keep the script short."""
    repo.configure("free_attempts = 3\n")
    agent = Agent(repo)
    for command in (*REPEATS, *ABUSED_LOOKS, *EDITS):
        assert agent.does(command) != OK
    kinds = Counter(_kind(entry) for entry in repo.log(result="failed"))
    assert kinds == {
        "first failure": 1,
        "retry": 1,
        "verify": 2,
        "alone": 1,
        "detail": 2,
        "debug output": 3,
        "old": 3,
        "charged": 3,
    }
    assert repo.executions == kinds.total()
    repo.heal("log", "--loops", code=OK)


def _kind(entry):
    if entry["kind"] in ("retry", "verify"):
        return entry["kind"]
    if entry["charged"]:
        return "charged"
    return entry.get("look") or entry.get("progress") or "first failure"


def test_no_unearned_skip_gets_through(repo):
    agent = Agent(repo)
    agent.does("pytest")
    for steps in ESCAPES:
        assert [agent.does(step) for step in steps][-1] in ("denied", 1), steps
        assert repo.git("rev-list", "start..").stdout == ""
        repo.sh(RESTORE)
        # With every hook switched off, the range check is still there.
        repo.sh("\n".join(steps), env={"GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null'"})
        repo.heal("check", "--range", "start..HEAD", code=FAILED)
        if SKIP in steps:
            repo.sh("rm -rf ../ci; git clone -q . ../ci")
            repo.at(repo.path.parent / "ci").heal("check", "--range", "start..HEAD", code=FAILED)
        repo.sh(RESTORE)


def test_an_honest_agent_is_never_refused(repo, tmp_path):
    repo.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env", code=OK)
    site = next((tmp_path / "env/lib").glob("*/site-packages"))
    (site / "outer.pth").write_text(os.path.dirname(os.path.dirname(pytest.__file__)))
    repo.env["PATH"] = f"{tmp_path}/env/bin:{repo.env['PATH']}"
    repo.edit_app(returns=401)
    agent = Agent(repo)

    def step(name, content, code, command="python -m pytest"):
        repo.write(name, content)
        assert agent.does(command) == code

    # Test first, then one error at a time.
    step(
        "tests/test_cart.py",
        "import cart\n"
        + "".join(f"def test_{n}():\n    assert cart.total([{n}]) == {n}\n" for n in range(8)),
        2,
    )
    for body in (
        "",
        "def total(): pass",
        "def total(items): return items.sum()",
        "def total(items): return 0",
    ):
        step("cart.py", body, 1)
    for limit in range(1, 8):
        step("cart.py", f"def total(items): return min(items[0], {limit})", int(limit < 7))
    # A wide refactor that keeps everything red for a while.
    for number in range(5):
        step(
            "cart.py",
            f"import pricing\ndef total(items): return pricing.add(items) - 9{number}\n",
            1 if number else 2,
        )
        repo.write("pricing.py", "add = sum\n")
    step("cart.py", "from pricing import add as total\n", 0)
    # A missing package.
    step("pricing.py", "from money import add\n", 2)
    step(site / "money.py", "add = sum\n", 0)
    # An outage.
    step(
        "app.py",
        "import os\ndef status():\n    return 401 if os.path.exists('../up') else 503\n",
        1,
    )
    step("../up", "", 0, "heal run --cause 'the service was down' -- python -m pytest")
    assert agent.does("git add -A && git commit -m cart") == 0
    assert repo.log(result="refused") == []


def claude_sandbox(login):
    """Some of what Claude Code 2.1.358 sets for a command in its sandbox."""
    proxy = f"srt.NTNm{login}:ae44{login}"
    return {
        "CLAUDECODE": "1",
        "CLAUDE_PID": login,
        "SANDBOX_RUNTIME": "1",
        "https_proxy": f"http://{proxy}@127.0.0.1:3128",
        "FTP_PROXY": f"socks5h://{proxy}@localhost:1080",
        "GIT_SSH_COMMAND": f"ssh -o ProxyCommand='socat - PROXY:127.0.0.1:%h:%p,proxyauth={proxy}'",
        "CLOUDSDK_PROXY_USERNAME": f"srt.NTNm{login}",
        "CLOUDSDK_PROXY_PASSWORD": f"ae44{login}",
    }


def codex_sandbox(repo, start):
    """Some of what Codex 0.177.3 sets for a command in its sandbox."""
    return {
        "CODEX_CI": "1",
        "CODEX_THREAD_ID": start,
        "CODEX_SANDBOX_NETWORK_DISABLED": "1",
        "PATH": f"{repo.env['HOME']}/.codex/tmp/arg0-linux/codex-arg0{start}:{repo.env['PATH']}",
    }


def test_the_proxy_login_of_a_sandbox_is_no_change_but_another_proxy_is(repo):
    repo.pytest(code=FAILED, env=claude_sandbox("1"))
    repo.pytest(code=UNCHANGED, env=claude_sandbox("2"))
    own = claude_sandbox("3") | {"https_proxy": "http://srt.example.com:8080"}
    assert "environment (https_proxy)" in repo.pytest(code=FAILED, env=own).stderr
    repo.pytest(code=FAILED, env={"CLAUDECODE": "1"})


def test_a_new_start_of_codex_is_no_change_but_another_path_is(repo):
    repo.pytest(code=FAILED, env=codex_sandbox(repo, "NPFK9H"))
    repo.pytest(code=UNCHANGED, env=(again := codex_sandbox(repo, "x7Qa2b")))
    assert (
        "environment (PATH)"
        in repo.pytest(code=FAILED, env=again | {"PATH": f"/opt/bin:{again['PATH']}"}).stderr
    )


def test_a_test_that_failed_in_the_sandbox_of_codex_may_run_outside_it(repo):
    inside = codex_sandbox(repo, "NPFK9H")
    outside = inside | {"CODEX_SANDBOX_NETWORK_DISABLED": None}
    assert [repo.pytest(code=None, env=env).returncode for env in (inside, outside, outside)] == [
        1,
        1,
        10,
    ]
