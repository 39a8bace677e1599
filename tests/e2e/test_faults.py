"""Kills, damaged files and a hostile machine: nothing is lost, and the tests still run."""

import ast
import json
import os
import re
import sqlite3
from contextlib import closing

import pytest

from support import require, wait_for
from support.killing import at_each_step
from support.shop import shop

FILE = "tests/test_login.py"
WRITES = [
    "os.replace",
    "os.unlink",
    "os.rmdir",
    "subprocess.Popen",
    "heal_check.ledger.local.LocalLedger._write",
]


def skipped(repo):
    repo.edit(FILE, "def test_expired", "@pytest.mark.skip\ndef test_expired")
    repo.edit(FILE, "import app", "import app\nimport pytest")


def nothing_runs_on(repo):
    return (
        str(repo.path)
        not in repo.run(
            "sh", "-c", "for p in $(pgrep -f pytest); do readlink /proc/$p/cwd; done; :", cwd="/"
        ).stdout
    )


@pytest.mark.parametrize(
    "command",
    [
        ("run", "--", "pytest"),
        ("verify", "test_expired"),
        ("quarantine", "test_expired", "--reason", "r"),
        ("recheck", "--lift"),
        ("init", "--agent", "claude"),
    ],
    ids=lambda command: command[0],
)
def test_a_kill_at_any_point(repo, command):
    repo.attempt(200)
    repo.attempt(201)
    skipped(repo)
    repo.write("app.py", f"def status():\n    return {401 if command[0] == 'recheck' else 202}\n")
    repo.write(".claude/settings.json", '{"model": "x"}')
    repo.sh("cp -a . ../saved")
    original = repo.read(FILE)

    def is_whole():
        content = repo.read(FILE)
        ast.parse(content)
        recorded = ".heal/quarantine/" in content and any(
            (repo.path / ".heal/quarantine").glob("*.md")
        )
        lifted_for_good = (
            command[0] == "recheck" and repo.log(verdict="passes") and "skip" not in content
        )
        return content == original or recorded or lifted_for_good

    restore = "find . -mindepth 1 -delete; cp -a ../saved/. ."
    for _ in at_each_step(
        repo,
        WRITES,
        *command,
        prepare=lambda: repo.sh(restore),
        stride=1 if command[0] == "init" else 3,
    ):
        wait_for(is_whole, 10)
        wait_for(lambda: nothing_runs_on(repo), 10)
        assert json.loads(repo.read(".claude/settings.json"))["model"] == "x"
        assert repo.heal(*command, code=None).returncode in (
            0,
            1,
            64,
        )  # It would wait for a lock that was still held.


def test_a_marker_is_put_back_even_if_the_watchdog_dies_too(repo):
    skipped(repo)
    repo.write("app.py", "import time\ndef status():\n    time.sleep(100)\n")
    original = repo.read(FILE)
    verifying = repo.start("heal", "verify", "test_expired")
    wait_for(lambda: repo.executions)
    repo.run("pkill", "-KILL", "-f", f"heal-watchdog {repo.path}/.heal/lifted", code=0)
    verifying.kill()
    verifying.communicate()
    assert repo.read(FILE) != original
    repo.heal("status")
    assert repo.read(FILE) == original


def test_an_edit_during_a_verification_is_kept(repo):
    skipped(repo)
    repo.write("app.py", f"def status():\n    open('{FILE}', 'a').write('# mine')\n")
    original = repo.read(FILE)
    repo.heal("verify", "test_expired", code=1)
    assert repo.read(FILE) == original + "# mine"


def test_a_kill_at_each_step_of_a_sqlite_reset(empty):
    repo = shop(empty, "shared")
    repo.heal("db", "reset")

    def emails(change="SELECT 1"):
        with closing(sqlite3.connect(repo.path / "test.db", isolation_level=None)) as db:
            db.execute(change)
            return db.execute("SELECT email FROM users").fetchall()

    steps = [
        "os.replace",
        "heal_check.stores.engines.sqlite.Sqlite.overwrite",
        "heal_check.stores.engines.sqlite.Sqlite.drop",
    ]
    for _ in at_each_step(
        repo, steps, "db", "reset", prepare=lambda: emails("UPDATE users SET email = 'old'")
    ):
        assert emails() in ([("old",)], [("admin@example.com",)])
        repo.heal("db", "reset")
        repo.heal("db", "reset", "--undo")
        assert emails() == [("old",)]


@pytest.mark.parametrize(
    "line",
    [
        b'{"v": 1, "time": "20',
        b"\xff\0<<<<<<< HEAD\n",
        b"[1]\n",
        b'{"v": 2, "kind": "new"}\n',
        b'{"v": 1, "time": "2030-01-01", "kind": "attempt", "test": 3}\n',
        b"[" * 100_000 + b"\n",
    ],
    ids=["torn", "foreign", "no object", "newer", "wrong type", "deep"],
)
def test_a_bad_line_in_the_log_is_passed_over_and_kept(repo, line):
    repo.attempt(200)
    log = repo.path / ".heal/attempts.jsonl"
    log.write_bytes(before := log.read_bytes() + line)
    assert "passed over 1 line" in repo.pytest(code=10).stderr
    repo.attempt(201)
    repo.sh("rm -r .heal/cache")
    assert repo.streaks()[f"{FILE}::test_expired"]["failures"] == 2
    assert log.read_bytes().startswith(before)


def test_a_clock_that_jumps_back(repo):
    repo.attempt(200)
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(re.sub(r'"time": "\d{4}', '"time": "2999', log.read_text()))
    repo.pytest(code=1)
    repo.pytest(code=10)


def test_a_full_disk(repo):
    repo.attempt(200)
    repo.write("app.py", "def status():\n    return 401\n")
    for size in (0, 1, 8):  # No file may grow past this many blocks.
        assert (
            "2 passed"
            in repo.sh(
                f"trap '' XFSZ; ulimit -f {size}; heal run -- pytest -s -p no:cacheprovider",
                env={"COUNTER": "/dev/null"},
            ).stdout
        )
    repo.pytest(code=0)


def unprivileged(repo, *command, code):
    """root ignores file modes, unless it gives up the capability to."""
    drop = [require("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return repo.run(*drop, *command, code=code)


def test_a_read_only_git_folder(repo):
    repo.sh("chmod -R a-w .git; echo 'x = 1' >>app.py")
    unprivileged(repo, "heal", "run", "--", "pytest", code=1)
    unprivileged(repo, "heal", "run", "--", "pytest", code=10)
    unprivileged(repo, "heal", "check", code=0)


@pytest.mark.parametrize("damage", ["heal hash; chmod -R a-w .heal", "touch .heal"])
def test_an_unwritable_heal_folder(repo, damage):
    repo.sh(damage)
    result = unprivileged(repo, "heal", "run", "--", "pytest", code=1)
    assert ("1 failed" in result.stdout, "not gated" in result.stderr) == (True, True)
    skipped(repo)
    unprivileged(repo, "heal", "check", code=1)


@pytest.mark.parametrize(
    ("mode", "code", "said"), [("shared", 0, "2 passed"), ("clone", 69, "Make .heal writable")]
)
def test_an_unwritable_heal_folder_stops_only_tests_that_need_a_clone(empty, mode, code, said):
    shop(empty, mode).sh("heal db reset; chmod -R a-w .heal")
    assert said in unprivileged(empty, "heal", "run", "--", "pytest", code=code).text


def test_a_closed_pipe_and_output_that_is_not_utf_8(repo):
    repo.write(
        "app.py",
        "import os\ndef status():\n    os.write(1, b'\\xff\\xfe\\x1b]0;x\\x07 line\\n' * 300_000)\n",
    )
    result = repo.sh("heal run -- pytest -s | head -1; exit ${PIPESTATUS[0]}", code=1)
    assert result.stderr == ""
    assert repo.sh("heal log --output | head -1").stderr == ""
    saved = repo.heal("log", "--output").stdout
    assert ("bytes left out" in saved, "2 failed" in saved, "\x1b" in saved) == (True, True, False)


def test_a_test_that_cleans_the_repository(repo):
    repo.write(
        "app.py", "import os\ndef status():\n    os.system('git clean -fdxq')\n    return 401\n"
    )
    assert "2 passed" in repo.pytest(code=0).stdout


def test_a_name_with_quotes_newlines_and_escapes_stays_text(node):
    title = r"it's \"$(touch pwned)\" (a|b)*\n\u001b[31m `x`"
    node.write("package.json", '{"jest": {}}')
    node.write("a.test.js", f'it("{title}", () => {{ expect(1).toBe(2) }});\n')
    node.commit()
    node.heal("run", "--", "jest", code=1)
    refusal = node.heal("run", "--", "jest", code=10).stderr
    assert "Expected: 2" in node.sh(re.search(r"heal log .* --output", refusal)[0]).stdout
    node.edit("a.test.js", "toBe(2)", "toBe(3)")
    node.edit("a.test.js", "it(", "it.skip(")
    blocked = node.heal("check", code=1).stdout
    node.sh(re.search(r"heal quarantine .*", blocked)[0])
    assert node.findings() == []
    assert "\x1b" not in refusal + blocked + node.heal("status").stdout + node.heal("log").stdout
    assert not (node.path / "pwned").exists()
