"""Kills, damaged files and a hostile machine: nothing is lost, and the tests still run."""

import ast
import json
import os
import re
import sqlite3
from contextlib import closing

import pytest

from support import codes, require, wait_for
from support.killing import at_each_step
from support.quarantining import FILE, QUARANTINE, TEST, fail_with, records, type_a_skip
from support.shop import shop

WRITES = [
    "os.replace",
    "os.unlink",
    "os.rmdir",
    "subprocess.Popen",
    "heal_check.ledger.local.LocalLedger._write",
]


# Each command, with the exit code of running it again after it was killed.
COMMANDS = {
    "run": (("run", "--", "pytest"), codes.OK),
    "verify": (("verify", "test_expired"), codes.NO),
    "quarantine": (QUARANTINE, codes.OK),
    "recheck": (("recheck", "--lift"), codes.OK),
    "init": (("init", "--agent", "claude"), codes.OK),
}


def nothing_runs_on(repo):
    folders = "for p in $(pgrep -f pytest); do readlink /proc/$p/cwd; done; :"
    return str(repo.path) not in repo.run("sh", "-c", folders, cwd="/").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_any_point(repo, name):
    command, code = COMMANDS[name]
    fail_with(repo, 200, 201)
    type_a_skip(repo)
    repo.edit_app(returns=401 if name == "recheck" else 202)
    repo.write(".claude/settings.json", '{"model": "x"}')
    repo.sh("cp -a . ../saved")
    original = repo.read(FILE)

    def restore():
        repo.sh("find . -mindepth 1 -delete; cp -a ../saved/. .")

    for _ in at_each_step(repo, WRITES, *command, prepare=restore, kills=6):
        content = repo.read(FILE)
        ast.parse(content)
        if content != original and name == "recheck":
            assert repo.log(verdict="passes")
        elif content != original:
            assert records(repo)[0].name in content
        wait_for(lambda: nothing_runs_on(repo), 10)
        assert json.loads(repo.read(".claude/settings.json"))["model"] == "x"
        repo.heal(*command, code=code)  # It would wait for a lock that was still held.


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
    fail_with(repo, 200)
    log = repo.path / ".heal/attempts.jsonl"
    before = log.read_bytes() + line
    log.write_bytes(before)
    assert "passed over 1 line" in repo.pytest(code=codes.UNCHANGED).stderr
    fail_with(repo, 201)
    repo.sh("rm -r .heal/cache")
    assert repo.streaks()[TEST]["failures"] == 2
    assert log.read_bytes().startswith(before)


def test_a_clock_that_jumps_back(repo):
    fail_with(repo, 200)
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(re.sub(r'"time": "\d{4}', '"time": "2999', log.read_text()))
    repo.pytest(code=codes.FAILED)
    repo.pytest(code=codes.UNCHANGED)


def test_a_full_disk(repo):
    fail_with(repo, 200)
    repo.edit_app(returns=401)
    for blocks in (0, 1, 8):  # No file may grow past this size.
        script = f"trap '' XFSZ; ulimit -f {blocks}; heal run -- pytest -s -p no:cacheprovider"
        assert "2 passed" in repo.sh(script, env={"COUNTER": "/dev/null"}).stdout
    repo.pytest(code=codes.OK)


def unprivileged(repo, *command, code):
    """root ignores file modes, unless it gives up the capability to."""
    drop = [require("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return repo.run(*drop, *command, code=code)


def test_a_read_only_git_folder(repo):
    repo.sh("chmod -R a-w .git; echo 'x = 1' >>app.py")
    unprivileged(repo, "heal", "run", "--", "pytest", code=codes.FAILED)
    unprivileged(repo, "heal", "run", "--", "pytest", code=codes.UNCHANGED)
    unprivileged(repo, "heal", "check", code=codes.OK)


@pytest.mark.parametrize("damage", ["heal hash; chmod -R a-w .heal", "touch .heal"])
def test_an_unwritable_heal_folder(repo, damage):
    repo.sh(damage)
    result = unprivileged(repo, "heal", "run", "--", "pytest", code=codes.FAILED)
    assert "1 failed" in result.stdout
    assert "not gated" in result.stderr
    type_a_skip(repo)
    unprivileged(repo, "heal", "check", code=codes.NO)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as root")
def test_what_a_run_as_root_writes_belongs_to_the_projects_owner(repo):
    repo.edit_app(returns=201)
    repo.git("config", "--global", "safe.directory", "*")
    script = """
        chown -R 4242:4343 .
        heal run -- pytest -q >&2
        heal run --cause outage -- pytest -q >&2
        heal check >&2
        printf '[databases.main]\\nurl = "sqlite:///data/test.db"\\nenv = ["DB"]\\n' > heal.toml
        heal db reset >&2
        find .heal data data/test.db -printf '%U:%G\\n' | sort -u
    """
    assert repo.run("sh", "-c", script).stdout == "4242:4343\n"
    assert repo.log(kind="ticket")


@pytest.mark.parametrize(
    ("mode", "code", "said"),
    [("shared", codes.OK, "2 passed"), ("clone", codes.UNREACHABLE, "Make .heal writable")],
)
def test_an_unwritable_heal_folder_stops_only_tests_that_need_a_clone(empty, mode, code, said):
    shop(empty, mode).sh("heal db reset; chmod -R a-w .heal")
    assert said in unprivileged(empty, "heal", "run", "--", "pytest", code=code).text


def test_a_closed_pipe_and_output_that_is_not_utf_8(repo):
    noise = r"b'\xff\xfe\x1b]0;x\x07 line\n' * 300_000"
    repo.write("app.py", f"import os\ndef status():\n    os.write(1, {noise})\n")
    result = repo.sh("heal run -- pytest -s | head -1; exit ${PIPESTATUS[0]}", code=codes.FAILED)
    assert all(" failed. " in note for note in result.stderr.splitlines())
    assert repo.sh("heal log --output | head -1").stderr == ""
    saved = repo.heal("log", "--output").stdout
    assert "bytes left out" in saved
    assert "2 failed" in saved
    assert "\x1b" not in saved


def test_a_test_that_cleans_the_repository(repo):
    repo.write(
        "app.py", "import os\ndef status():\n    os.system('git clean -fdxq')\n    return 401\n"
    )
    assert "2 passed" in repo.pytest(code=codes.OK).stdout


def test_a_name_with_quotes_newlines_and_escapes_stays_text(node):
    title = r"it's \"$(touch pwned)\" (a|b)*\n\u001b[31m `x`"
    node.write("package.json", '{"jest": {}}')
    node.write("a.test.js", f'it("{title}", () => {{ expect(1).toBe(2) }});\n')
    node.commit()
    node.heal("run", "--", "jest", code=codes.FAILED)
    refusal = node.heal("run", "--", "jest", code=codes.UNCHANGED).stderr
    assert "Expected: 2" in node.sh(re.search(r"heal log .* --output", refusal)[0]).stdout
    node.edit("a.test.js", "toBe(2)", "toBe(3)")
    node.edit("a.test.js", "it(", "it.skip(")
    blocked = node.heal("check", code=codes.NO).stdout
    node.sh(re.search(r"heal quarantine .*", blocked)[0])
    assert node.findings() == []
    assert "\x1b" not in refusal + blocked + node.heal("status").stdout + node.heal("log").stdout
    assert not (node.path / "pwned").exists()
