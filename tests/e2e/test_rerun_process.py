"""How `heal run` supervises a command: kills, terminals, secrets and saved output."""

import signal

import pytest

from support import require, wait_for
from support.codes import FAILED, NO, TIMEOUT, UNCHANGED

TEST = "tests/test_login.py::test_expired"


def test_a_probe_that_cannot_load_breaks_nothing(repo):
    repo.write("Makefile", "test:\n\tPYTHONPATH=. pytest -k fine\n")
    assert "1 passed" in repo.heal("run", "--", "make", "test").stdout
    lost = repo.heal("run", "--", "python", "-I", "-m", "pytest", code=FAILED)
    assert "1 failed" in lost.stdout
    assert "tracking the command as a whole" in lost.stderr


def test_the_probe_loads_with_autoload_off(repo):
    repo.pytest(code=FAILED, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert list(repo.streaks()) == [TEST]


def test_the_probe_runs_on_python_3_8(repo):
    python = require("python3.8")
    repo.heal("run", "--", python, "-m", "pytest", code=FAILED)
    assert (
        "1 failed, 1 passed"
        in repo.heal("run", "--", python, "-m", "pytest", "tests", code=UNCHANGED).stdout
    )


def test_runs_inside_a_run_are_their_own_business(repo):
    repo.write("inner/check_x.py", "def test_x():\n    assert False\n")
    repo.write(
        "tests/test_login.py",
        "import os\ndef test_outer():\n    assert os.system('pytest inner/check_x.py')\n",
    )
    repo.heal("run", "--", "sh", "-c", "heal run -- pytest")
    assert repo.streaks() == {}


def test_ids_are_relative_to_the_repository_from_any_root(empty):
    empty.write("pkg/pytest.ini", "[pytest]\n")
    empty.write(
        "pkg/t/test_é.py",
        "import pytest\nclass TestA:\n    @pytest.mark.parametrize('v', ['a::b [c]'])\n"
        "    def test_b(self, v):\n        assert 0\n",
    )
    empty.pytest("t", cwd="pkg", code=FAILED)
    assert list(empty.streaks()) == ["pkg/t/test_é.py::TestA::test_b[a::b [c]]"]
    assert empty.heal("verify", "test_b", "--json", code=NO).json()["verdict"] == "fails-clean"


HANGS = (
    "import os, subprocess, time\ndef status():\n    child = subprocess.Popen(['sleep', '300'])\n"
    "    open('../pid', 'w').write(f'{child.pid}')\n    time.sleep(300)\n"
)


def started_child(repo):
    file = repo.path.parent / "pid"
    return int(wait_for(lambda: file.exists() and file.read_text()))


def is_gone(repo, pid):
    return repo.run("ps", "-o", "stat=", "-p", pid).stdout.strip()[:1] in ("", "Z")


def test_a_timeout_ends_the_process_group_and_blames_the_running_test(repo):
    repo.write("app.py", HANGS)
    repo.configure("timeout = 6\n")
    repo.pytest(code=TIMEOUT)
    wait_for(lambda: is_gone(repo, started_child(repo)))
    assert [entry["test"] for entry in repo.log(result="timeout")] == [TEST]
    repo.pytest(code=UNCHANGED)
    repo.pytest(flags=["--timeout", "6.5"], code=TIMEOUT)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_kill_is_a_failure_of_the_running_test(repo, number):
    repo.write("app.py", HANGS)
    # A suite that runs in the background inherits an ignored SIGINT.
    process = repo.start(
        "heal",
        "run",
        "--",
        "pytest",
        "-q",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    child = started_child(repo)
    process.send_signal(number)
    process.communicate()
    assert process.returncode != 0
    wait_for(lambda: is_gone(repo, child))
    assert TEST in repo.pytest(code=UNCHANGED).stderr


def test_colours_reach_a_terminal_but_not_the_saved_output(repo):
    code, shown = repo.on_a_terminal("run", "--", "pytest")
    assert code == 1
    assert b"\x1b[31m" in shown
    assert b"\r\r" not in shown
    assert "\x1b" not in repo.heal("log", "--output").stdout


def test_secrets_reach_no_file(repo):
    repo.write(".env", "SERVICE_TOKEN=from-the-dotenv-1\n")
    repo.write(
        "app.py",
        "import os\ndef status():\n"
        "    return os.environ['API_KEY'] + open('.env').read() + 'pg://u:' + 'hunter2@h'\n",
    )
    env = {"API_KEY": "from-the-shell-2"}
    for cause in ([], ["--cause", "key from-the-shell-2"]):
        repo.pytest("-vv", "-o", "password=on-the-line-3", flags=cause, env=env, code=FAILED)
    stored = b"".join(
        path.read_bytes() for path in (repo.path / ".heal").rglob("*") if path.is_file()
    )
    assert b"[redacted]" in stored
    for secret in (b"from-the-dotenv-1", b"from-the-shell-2", b"on-the-line-3", b"u:hunter2"):
        assert secret not in stored


def test_a_case_that_looks_like_a_credential_is_gated_and_a_real_one_is_hidden(empty):
    cases = "['pg://user:pass@host/mañana', os.environ['API_TOKEN']]"
    empty.write(
        "test_a.py",
        f"import os, pytest\n@pytest.mark.parametrize('v', {cases})\n"
        "def test_a(v):\n    assert v * 9 == ''\n",
    )
    empty.write("test_b.py", "def test_b():\n    pass\n")
    empty.env["API_TOKEN"] = "zq81-" + "long-secret-" * 4
    empty.pytest(code=FAILED)
    assert "fails alone too" in empty.pytest("-k", "host", code=FAILED).stderr
    assert "held back" in empty.pytest("-k", "pg", code=UNCHANGED).stderr
    assert "zq81" not in empty.read(".heal/attempts.jsonl")
    assert (
        empty.heal("verify", "test_a[pg://user:pass@host/mañana]", "--json", code=NO).json()[
            "verdict"
        ]
        == "fails-clean"
    )


@pytest.mark.parametrize(
    "flags", [["--tb=no"], ["--tb=line"], ["--no-summary"], ["--tb=no", "-n2"]]
)
def test_the_saved_output_has_a_traceback_that_was_not_displayed(repo, flags):
    repo.write("app.py", "import os\ndef status():\n    return int(os.environ['API_TOKEN'])\n")
    env = {"API_TOKEN": "hunter2-hunter2"}
    assert "app.status()" not in repo.pytest(*flags, code=FAILED, env=env).text
    saved = repo.heal("log", "test_expired", "--output").stdout
    assert "assert app.status() == 401" in saved
    assert 'app.py", line 3' in saved
    assert "hunter2" not in saved


def test_a_displayed_traceback_is_not_saved_twice(repo):
    repo.pytest(code=FAILED)
    assert "[heal:" not in repo.heal("log", "--output").stdout


def test_a_runner_that_exits_with_its_count_of_failures_does_not_seem_refused(node):
    cases = "".join(f"it('case {n}', () => {{ throw new Error('no') }})\n" for n in range(11))
    node.write("test/cart.js", cases)
    assert node.run("mocha").code == 11
    node.heal("run", "--", "mocha", code=FAILED)
