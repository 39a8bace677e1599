"""`heal why` with real runners. tests/fast/test_causes.py has the reasoning, case by case."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import require
from support.codes import FAILED, NO, OK, USAGE
from support.executing import executor_in, lean
from support.postgres_shop import PostgresShop
from support.repo import BIN, wait_for

CARGO_FAILED = 101
MAKE_FAILED = 2
NOT_COLLECTED = 2


@pytest.fixture(autouse=True)
def without_plugins(empty):
    lean(empty)


def why(repo, test, *options, code=OK):
    return repo.heal("why", test, "--json", *options, code=code).json()


def fails(repo, *command, code=FAILED):
    repo.heal("run", "--", *command, code=code)


def test_a_regression_is_traced_to_its_commit_and_hunk(repo):
    filler = "".join(f"VALUE_{number} = 0\n" for number in range(9))
    repo.write("app.py", f"{filler}def status():\n    return 401\n")
    repo.commit()
    repo.git("switch", "-qc", "work")
    for number in range(5):
        repo.edit("app.py", f"VALUE_{number} = 0", f"VALUE_{number} = 1")
        if number == 2:
            repo.edit("app.py", "401", "200")
        repo.commit(f"step {number}")
    repo.write("notes.txt", "uncommitted")
    fails(repo, "pytest")
    answer = why(repo, "test_expired")
    assert (answer["cause"], answer["subject"]) == ("regression", "step 2")
    assert (answer["files"], answer["uncommitted"]) == (["app.py"], False)
    assert "+    return 200" in answer["diff"]
    assert "+VALUE_2" not in answer["diff"]

    executions = repo.executions
    assert "nothing was run" in repo.heal("why", "test_expired").stdout
    assert repo.executions == executions
    [logged] = repo.log(kind="why")
    assert logged["answer"]["summary"] == answer["summary"]


def test_a_snapshot_shows_that_an_uncommitted_test_once_passed(repo):
    repo.write("rates.py", "RATE = 1\n")
    repo.write("test_rates.py", "import rates\n\ndef test_rate():\n    assert rates.RATE == 1\n")
    repo.pytest("test_rates.py", code=OK)
    repo.write("rates.py", "RATE = 2\n")
    repo.pytest("test_rates.py", code=FAILED)
    answer = why(repo, "test_rate")
    assert (answer["cause"], answer["files"]) == ("regression", ["rates.py"])
    assert answer["uncommitted"]


def test_old_new_passing_and_unknown_tests(repo):
    repo.write("test_new.py", "import app\n\ndef test_added():\n    assert app.status() == 1\n")
    repo.write("unrelated.py", "")
    fails(repo, "pytest")
    old = why(repo, "test_expired")
    assert (old["cause"], old["base_name"], old["runs"]) == ("old", "main", 4)
    assert repo.log(kind="why")[-1]["old"]
    new = why(repo, "test_added")
    assert (new["cause"], new["files"]) == ("new", ["test_new.py"])
    assert why(repo, "test_fine", code=NO)["reason"] == "passes"
    assert "Did you mean" in repo.heal("why", "test_expird", code=USAGE).text


def test_a_skip_that_was_typed_hides_nothing(repo):
    repo.edit_app(returns=401)
    repo.commit()
    repo.edit_app(returns=200)
    fails(repo, "pytest")
    repo.edit("tests/test_login.py", "import app", "import app\nimport pytest")
    repo.edit("tests/test_login.py", "def test_expired", "@pytest.mark.skip\ndef test_expired")
    assert why(repo, "test_expired")["files"] == ["app.py"]


def test_a_test_is_followed_back_through_a_move(repo):
    repo.git("mv", "tests/test_login.py", "tests/test_session.py")
    assert why(repo, "test_expired")["cause"] == "old"


def test_shared_set_up_that_keeps_the_runner_from_starting_is_traced(repo):
    repo.edit_app(returns=401)
    repo.write("conftest.py", "import app\n")
    repo.commit()
    repo.write("app.py", "def status(:\n")
    answer = why(repo, "test_expired")
    assert (answer["cause"], answer["files"]) == ("regression", ["app.py"])
    assert "SyntaxError" in answer["error"]


def test_a_variable_that_only_the_failing_run_had_is_named(empty):
    empty.write("check.sh", 'test -z "$MODE"')
    empty.commit()
    empty.heal("run", "--", "sh", "check.sh", env={"MODE": "strict"}, code=FAILED)
    assert "had other values of MODE" in empty.heal("why", "sh check.sh", code=NO).stdout


@pytest.mark.parametrize("launcher", ["env", "make"])
def test_a_command_that_sets_pythonpath_anew_is_traced(repo, launcher):
    """Behind `env` the probe is kept. A Makefile loses it, so the answer is about the command."""
    del repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    repo.edit_app(returns=401)
    repo.sh("mkdir src; mv app.py src")
    repo.write("Makefile", "test:\n\tPYTHONPATH=src pytest -q\n")
    repo.commit()
    repo.edit("src/app.py", "401", "200")
    if launcher == "env":
        fails(repo, "env", f"PYTHONPATH={repo.path}/src", "pytest")
        subject = "tests/test_login.py::test_expired"
    else:
        fails(repo, "make", "test", code=MAKE_FAILED)
        subject = "make test"
    answer = why(repo, "test_expired")
    assert (answer["test"], answer["files"]) == (subject, ["src/app.py"])


def test_a_runner_with_only_a_report_is_told_what_was_left_out(empty):
    empty.write(".gitignore", "report.xml\n")
    empty.write("result.txt", "")
    case = "<testcase classname='Cart' name='adds'>$(cat result.txt)</testcase>"
    empty.write(
        "check.sh", f'echo "<testsuite>{case}</testsuite>" > report.xml; ! test -s result.txt'
    )
    empty.commit()
    empty.write("result.txt", "<failure message='wrong'/>")
    empty.heal("run", "--junit", "report.xml", "--", "sh", "check.sh", code=FAILED)
    answer = why(empty, "adds")
    assert (answer["files"], answer["left_out"]) == (["result.txt"], ["order", "reach"])


def test_a_store_that_cannot_be_copied_is_left_out_and_never_reset(empty):
    empty.write("check.sh", "exit 1")
    empty.configure(f'[databases.search]\nreset = "touch {empty.path.parent}/was-reset"\n')
    fails(empty, "sh", "check.sh")
    (empty.path.parent / "was-reset").unlink(missing_ok=True)
    answer = why(empty, "sh check.sh")
    assert answer["cause"] == "old"
    assert "clean stores" in answer["left_out"]
    assert not (empty.path.parent / "was-reset").exists()


def test_a_file_that_does_not_load_is_traced_too(repo):
    repo.write("app.py", "def status(:\n")
    fails(repo, "pytest", code=NOT_COLLECTED)
    answer = why(repo, "tests/test_login.py")
    assert (answer["cause"], answer["files"]) == ("regression", ["app.py"])


def test_a_command_with_no_probe_is_traced_by_its_exit_code(empty):
    empty.write("check.sh", "grep -q good state.txt")
    empty.write("state.txt", "good")
    empty.commit()
    empty.write("state.txt", "bad")
    empty.write("other.txt", "")
    fails(empty, "sh", "check.sh")
    answer = why(empty, "sh check.sh")
    assert (answer["cause"], answer["files"]) == ("regression", ["state.txt"])
    assert "order" in answer["left_out"]


@pytest.fixture
def polluted(empty):
    """The victim comes first in the source, and the suite runs backwards."""
    empty.write("state.py", "flags = set()\n")
    empty.write("conftest.py", "def pytest_collection_modifyitems(items):\n    items.reverse()\n")
    empty.write("test_a.py", "import state\n\ndef test_victim():\n    assert not state.flags\n")
    empty.write(
        "test_b.py",
        """
        import pytest, state

        @pytest.mark.parametrize("number", range(8))
        def test_step(number):
            if number == 5:
                state.flags.add(number)
        """,
    )
    empty.commit()
    fails(empty, "pytest")
    return empty


def test_a_search_for_a_polluter_resumes_after_its_budget(polluted):
    first = why(polluted, "test_victim", "--max-runs", "3", code=NO)
    assert (first["reason"], first["runs"], first["complete"]) == ("budget", 3, False)
    answer = why(polluted, "test_victim", "--max-runs", "8")
    assert answer["polluters"] == ["test_b.py::test_step[5]"]
    assert "test_step[5]" in answer["command"]


def test_a_killed_search_is_cleared_away_and_resumed(repo):
    repo.edit_app(returns=401)
    repo.commit()
    repo.edit_app(returns=200)
    fails(repo, "pytest")
    search = repo.start(BIN / "heal", "why", "test_expired")
    wait_for(lambda: repo.executions >= 4)
    [scratch] = [link.resolve() for link in repo.path.glob(".heal/runs/*/scratch")]
    os.kill(search.pid, signal.SIGKILL)
    search.communicate()
    assert why(repo, "test_expired", "--max-runs", "2")["cause"] == "regression"
    assert not scratch.exists()
    assert not list(repo.path.glob(".heal/runs/*"))


def test_the_polluter_may_have_run_in_another_worker(empty):
    shared = 'import os, time\nMARK = "mark"\n\n'
    empty.write(".gitignore", "mark\n")
    empty.write("test_a.py", f"{shared}def test_marks():\n    open(MARK, 'w').close()\n")
    empty.write(
        "test_b.py",
        f"""{shared}def test_victim():
    while os.path.exists("../wait") and not os.path.exists(MARK):
        time.sleep(0.01)
    assert not os.path.exists(MARK)
""",
    )
    empty.commit()
    wait = empty.write("../wait", "")
    empty.env["PYTEST_PLUGINS"] = "xdist.plugin"
    fails(empty, "pytest", "-n", "2", "--dist", "loadfile")
    wait.unlink()
    answer = why(empty, "test_victim")
    assert answer["polluters"] == ["test_a.py::test_marks"]
    (empty.path / "mark").unlink()
    assert "1 failed, 1 passed" in empty.sh(answer["command"], code=FAILED).stdout


def test_a_service_that_refuses_is_named_and_asked_again(empty):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
    connect = f"socket.create_connection({address})"
    empty.write("test_a.py", f"import socket\n\ndef test_service():\n    {connect}\n")
    empty.commit()
    fails(empty, "pytest")
    assert why(empty, "test_service")["services"] == [f"127.0.0.1:{address[1]}"]
    with socket.create_server(address):
        assert why(empty, "test_service")["mended"]


def test_progress_goes_to_a_terminal_and_is_wiped(empty):
    empty.write("check.sh", "exit 1")
    empty.commit()
    fails(empty, "sh", "check.sh")
    code, shown = empty.on_a_terminal("why", "sh check.sh")
    assert code == OK
    assert b"heal: run 1: alone" in shown
    assert shown.rpartition(b"\x1b[K")[2].startswith(b"sh check.sh is an old failure")


@pytest.fixture
def shop(empty):
    """A SQLite store, and a session fixture that adds a row of its own and sweeps up at the end."""
    empty.write(".gitignore", "*.db\n")
    empty.write("schema.sql", "create table users(email text); create table plans(name text);")
    empty.write(
        "db.py",
        """
        import os, sqlite3

        def connect():
            return sqlite3.connect(os.environ["DATABASE_URL"][10:], isolation_level=None)

        if __name__ == "__main__":
            connect().executescript(open("schema.sql").read())
        """,
    )
    empty.write(
        "test_users.py",
        """
        import pytest
        from db import connect

        @pytest.fixture(scope="session")
        def plan():
            connect().execute("insert into plans values ('free')")
            yield
            connect().executescript("delete from users; delete from plans")

        def test_plan(plan): pass
        def test_leaks(): connect().execute("insert into users values ('a@example.com')")
        def test_empty(): assert not connect().execute("select email from users").fetchall()
        """,
    )
    empty.configure(
        '[databases.main]\nurl = "sqlite:///t.db"\nenv = ["DATABASE_URL"]\n'
        'setup = "python db.py"\ninputs = ["schema.sql"]\n'
    )
    return empty


def test_rows_that_are_swept_up_at_the_end_are_still_named(shop):
    leaks = shop.heal("db", "leaks", "--json", "--", "pytest", code=NO).json()
    assert [each["test"] for each in leaks["tests"]] == ["test_users.py::test_leaks"]
    fails(shop, "pytest")
    answer = why(shop, "test_empty")
    assert answer["polluters"] == ["test_users.py::test_leaks"]
    assert "a@example.com" in answer["summary"]


def test_a_conftest_that_fails_is_not_blamed_on_the_store(shop):
    shop.write("conftest.py", "raise ValueError('no settings')\n")
    assert "clean copy" not in shop.pytest(code=None).stderr
    leaks = shop.heal("db", "leaks", "--", "pytest", code=None)
    assert "shared set-up failed" in leaks.stderr
    hidden = shop.heal("run", "--", "sh", "-c", "exit 1", code=FAILED)
    assert "nothing shows that the clean copy" in hidden.stderr


def test_a_dirty_shared_store_is_named_with_the_run_that_left_it(shop):
    shop.configure(shop.read("heal.toml") + 'mode = "shared"\n')
    shop.pytest("-k", "leaks", code=OK)
    shop.pytest("-k", "empty", code=FAILED)
    before = Path(shop.path / "t.db").read_bytes()
    answer = why(shop, "test_empty")
    assert answer["cause"] == "dirty-database"
    assert "a@example.com" in "\n".join(answer["rows"])
    assert answer["left_by"]["command"] == "pytest -q -k leaks"
    assert Path(shop.path / "t.db").read_bytes() == before


def test_the_base_gets_a_seed_from_its_own_inputs(shop):
    shop.edit("schema.sql", "email", "address")
    shop.pytest("-k", "empty", code=FAILED)
    answer = why(shop, "test_empty")
    assert (answer["cause"], answer["files"]) == ("regression", ["schema.sql"])


def test_on_postgres_too_the_base_gets_its_own_seed_and_no_copy_is_left(empty, servers):
    shop = PostgresShop(empty, servers.postgres)
    shop.configure("clone")
    empty.edit("schema.sql", "('admin')", "('admin'), ('guest')")
    empty.pytest(code=FAILED)
    answer = why(empty, "test_signup")
    assert (answer["cause"], answer["files"]) == ("regression", ["schema.sql"])
    assert set(shop.scratch()) == {"seed"}


@pytest.mark.parametrize(
    ("command", "header"),
    [(["jest"], ""), (["vitest", "run"], 'import { test, expect } from "vitest";\n')],
)
def test_node_runners(node, command, header):
    node.write("package.json", '{"jest": {"transform": {}}}')  # Babel is slow to load.
    node.write("rate.json", "1")
    node.write(
        "shop.test.js",
        header
        + """let count = 0;
test("harmless", () => {});
test("counts", () => { count++; });
test("victim", () => expect(count).toBe(0));
test("rate", () => expect(require("./rate.json")).toBe(1));
""",
    )
    node.commit()
    node.write("rate.json", "2")
    fails(node, *command)
    polluted = why(node, "victim")
    assert polluted["polluters"] == ["shop.test.js::counts"]
    node.sh(polluted["command"], code=FAILED)
    assert why(node, "rate")["files"] == ["rate.json"]


def test_a_build_that_is_older_than_its_source(node):
    header = 'const { test } = require("node:test"), assert = require("node:assert");\n'
    node.write(".gitignore", "node_modules\ndist\n")
    node.write("package.json", '{"scripts": {"build": "cp src/rate.js dist"}}')
    node.write("src/rate.js", "module.exports = 2;\n")
    node.write(
        "rate.test.js", header + 'test("rate", () => assert(require("./dist/rate") === 2));\n'
    )
    os.utime(node.write("dist/rate.js", "module.exports = 1;\n"), (1, 1))
    node.commit()
    fails(node, "node", "--test")
    assert why(node, "rate")["builds"] == [{"build": "dist", "source": "src/rate.js"}]
    assert node.read("dist/rate.js") == "module.exports = 1;\n"


def test_go_with_a_shuffled_order(go):
    go.write("shop.go", "package shop\n\nvar Count = 0\n\nconst Rate = 1\n")
    go.write(
        "shop_test.go",
        """
        package shop

        import "testing"

        func TestVictim(t *testing.T) { if Count != 0 { t.Fatal("counted") } }
        func TestHarmless(t *testing.T) {}
        func TestCounts(t *testing.T) { Count++ }
        func TestRate(t *testing.T) { if Rate != 1 { t.Fatal("rate") } }
        """,
    )
    go.commit()
    for attempt in range(50):  # Until the shuffle puts the polluter first.
        go.write("attempt.txt", str(attempt))
        if go.heal("run", "--", "go", "test", "-shuffle=on", "./...", code=None).code == FAILED:
            break
    polluted = why(go, "TestVictim")
    assert polluted["polluters"] == [".::TestCounts"]
    go.sh(polluted["command"], code=FAILED)
    go.edit("shop.go", "Rate = 1", "Rate = 2")
    fails(go, "go", "test", "-run", "Rate", "./...")
    assert "+const Rate = 2" in why(go, "TestRate")["diff"]


def test_a_file_that_another_go_package_leaves_behind_is_traced_to_its_test(go):
    header = 'package NAME\nimport ("os"; "testing")\n'
    writes = 'func TestWrites(t *testing.T) { os.WriteFile("../lock", nil, 0o600) }\n'
    victim = 'func TestVictim(t *testing.T) { if _, e := os.Stat("../lock"); e == nil { t.Fail() }}'
    go.write("a/a_test.go", header.replace("NAME", "a") + writes)
    go.write("b/b_test.go", header.replace("NAME", "b") + victim)
    go.write(".gitignore", "lock\n")
    go.commit()
    fails(go, "go", "test", "-p=1", "./...")
    assert why(go, "TestVictim")["polluters"] == ["a::TestWrites"]


def test_cargo_does_not_build_other_trees_into_the_working_trees_target_folder(empty):
    # The toolchain is used directly, since rustup looks for it in HOME.
    rustc = f"{os.path.dirname(require('cargo'))}/rustc"
    toolchain = subprocess.check_output([rustc, "--print", "sysroot"], text=True).strip()
    empty.env["PATH"] = f"{toolchain}/bin:{empty.env['PATH']}"
    shared = empty.path.parent / "target"
    empty.env["CARGO_TARGET_DIR"] = str(shared)
    empty.write(".gitignore", "Cargo.lock\n")
    empty.write(
        "Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    )
    empty.write("src/lib.rs", "#[test]\nfn rate() {\n    assert_eq!(1, 1);\n}\n")
    empty.commit()
    empty.edit("src/lib.rs", "1, 1", "2, 1")
    fails(empty, "cargo", "test", code=CARGO_FAILED)
    built = {path: path.stat().st_mtime_ns for path in shared.glob("debug/deps/*")}
    assert why(empty, "rate")["files"] == ["src/lib.rs"]
    assert {path: path.stat().st_mtime_ns for path in shared.glob("debug/deps/*")} == built


def test_playwright_runs_a_test_alone_behind_a_script(node):
    node.write("run.sh", "playwright test")
    node.write(
        "shop.spec.js",
        """
        const { test, expect } = require("@playwright/test");
        let count = 0;
        test("counts", () => { count++; });
        test("victim", () => expect(count).toBe(0));
        """,
    )
    node.commit()
    fails(node, "sh", "run.sh")
    victim = "shop.spec.js::victim"
    with executor_in(node, node.log(result="failed")[-1]) as executor:
        results = executor.run([victim])
    assert (results.order, results.outcome(victim).result) == ([victim], "passed")
