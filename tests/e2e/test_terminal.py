"""Tests keep their terminal under `heal run`, as seen from an interactive shell."""

import pexpect
import pytest

from support import codes, wait_for

WAITS = """
import os, time
def status():
    while not os.path.exists("../go"):
        time.sleep(0.02)
    return 401
"""


@pytest.fixture
def shell(repo):
    env = repo.env | {"PS1": "ready> ", "TERM": "dumb"}
    bash = pexpect.spawn("bash", ["--norc", "-i"], cwd=repo.path, env=env, encoding="utf-8")
    bash.timeout = 120
    bash.expect("ready> ")
    yield bash
    bash.close(force=True)


def exit_code(shell):
    shell.expect("ready> ")
    shell.sendline("echo code=$?")
    shell.expect(r"code=(\d+)")
    return int(shell.match[1])


def test_a_test_can_ask_on_the_terminal_and_a_later_command_gets_it_back(repo, shell):
    repo.write("app.py", "def status():\n    return int(open('/dev/tty').readline())\n")
    shell.sendline(
        "bash -c 'heal run -- pytest -k expired </dev/null; read word; echo got $word$word'"
    )
    wait_for(lambda: repo.executions)
    shell.sendline("401")
    shell.expect("1 passed")
    shell.sendline("ab")
    shell.expect("got abab")


def test_a_debugger_can_be_suspended_and_its_error_is_the_one_logged(repo, shell):
    shell.sendline("heal run -- pytest -q --pdb")
    shell.expect(r"\(Pdb\)")
    shell.sendline("p 6 * 7")
    shell.expect(r"42\s+\(Pdb\)")
    shell.sendcontrol("z")
    shell.expect("Stopped")
    shell.sendline("echo the''shell''listens")
    shell.expect("theshelllistens")
    shell.sendline("fg")
    shell.sendline("p 7 * 7")
    shell.expect(r"49\s+\(Pdb\)")
    shell.sendline("q")
    assert exit_code(shell) == pytest.ExitCode.INTERRUPTED
    (failure,) = repo.log(kind="attempt")
    assert "assert 200 == 401" in failure["error"]


def test_a_suspended_run_stops_its_tests_and_its_clock(repo, shell):
    repo.write("app.py", WAITS)
    shell.sendline("heal run --timeout 8 -- pytest -q")
    wait_for(lambda: repo.executions)
    shell.sendcontrol("z")
    shell.expect("Stopped")
    repo.write("../go", "")
    shell.sendline("sleep 8; echo sl''ept")
    shell.expect("slept")
    assert "passed" not in shell.before
    shell.sendline("fg")
    shell.expect("2 passed")
    assert exit_code(shell) == codes.OK


@pytest.mark.parametrize("holds_the_terminal", [False, True])
def test_an_interrupt_ends_the_run_and_charges_nothing(repo, shell, holds_the_terminal):
    asks = "open('/dev/tty').readline()" if holds_the_terminal else "pass"
    waits = "open('../waiting', 'w').close()\n    __import__('time').sleep(600)"
    repo.write("app.py", f"def status():\n    {asks}\n    {waits}\n")
    shell.sendline("heal run -- pytest -q -k expired")
    if holds_the_terminal:
        wait_for(lambda: repo.executions)
        shell.sendline("an answer")
    wait_for((repo.path.parent / "waiting").exists)
    shell.sendcontrol("c")
    shell.expect("KeyboardInterrupt")
    assert exit_code(shell) == pytest.ExitCode.INTERRUPTED
    assert not any(entry.get("charged") for entry in repo.log())
