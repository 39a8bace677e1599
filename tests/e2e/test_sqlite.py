"""Stores, through SQLite and a reset command."""

import os
import pty
import sqlite3
from contextlib import closing

import pytest

from support import wait_for
from support.codes import FAILED, NO, NOT_RESET, OK, UNCHANGED, UNREACHABLE, USAGE
from support.shop import CONFIG, append, shop, sql, status
from support.stores.in_process import reset

URL = {"DATABASE_URL": "sqlite:///test.db"}


def scratch(repo):
    return sorted(path.name[0] for path in (repo.path / ".heal/stores").glob("*/*.db"))


def test_leftover_rows_are_not_the_tests_fault(empty):
    repo = shop(empty, "shared")
    repo.pytest(code=OK)
    repo.pytest(code=FAILED)
    assert "new@example.com" in repo.pytest(code=UNCHANGED).stderr
    repo.write("app.py", "fix = 1\n")
    assert "heal run --reset -- pytest -q" in repo.pytest(code=NOT_RESET).stderr
    repo.git("clean", "-fq", "app.py")
    assert (
        "users: 1 leftover row"
        in repo.heal("quarantine", "test_signup", "--reason", "r", code=NO).stderr
    )
    assert (
        repo.heal("verify", "test_signup", "--json", code=NO).json()["verdict"] == "dirty-database"
    )
    repo.write("app.py", "fix = 2\n")
    refusal = repo.heal("quarantine", "test_signup", "--reason", "r", code=NO).stderr
    assert all(
        part in refusal for part in ("no quarantine is needed", "dirty-database", "new@example.com")
    )
    repo.pytest(flags=["--reset"], code=OK)
    repo.edit(
        "test_shop.py", "def test_signup", "import pytest\n@pytest.mark.skip\ndef test_signup"
    )
    assert "Lifted" in repo.heal("recheck", "--lift").stdout
    assert "skip" not in repo.read("test_shop.py")


def test_a_reset_is_no_way_around_the_gate(empty):
    repo = shop(empty, "shared")
    append(repo, "test_shop.py", "    assert 0\n")
    repo.pytest(code=FAILED)
    repo.pytest(code=NOT_RESET)
    repo.pytest(flags=["--reset"], code=UNCHANGED)


def test_each_run_and_worker_gets_a_clone(empty):
    repo = shop(empty, "clone")
    repo.pytest(code=OK)
    repo.pytest(code=OK)
    assert "4 passed" in repo.pytest("-n", "2", "--dist", "each", code=OK).stdout
    assert not (repo.path / "test.db").exists()
    assert scratch(repo) == ["s"]


def test_verify_proves_dirt_that_heal_never_saw(empty):
    repo = shop(empty, "clone")
    repo.heal("db", "reset")
    repo.run("pytest", env=URL, code=OK)
    assert "new@example.com" in repo.heal("verify", "test_signup", code=NO).stdout
    repo.heal("verify", "test_reads")


def test_status_names_each_kind_of_difference(empty):
    repo = shop(empty, "shared")
    assert status(repo, OK) == ("missing", set())
    repo.heal("db", "reset")
    assert status(repo, OK) == ("clean", set())
    sql(repo, "INSERT INTO users (email) VALUES ('x'); DELETE FROM users WHERE id = 2")
    assert status(repo, OK) == ("drifted", {("sequence", "users")})
    sql(repo, "UPDATE users SET email = 'y'")
    sql(repo, 'CREATE TABLE "it""s" ("a""b"); INSERT INTO "it""s" VALUES (1)')
    assert status(repo, NO)[1] == {
        ("changed", "users"),
        ("sequence", "users"),
        ("schema", 'table it"s'),
        ("leftover", 'it"s'),
    }
    sql(repo, "DELETE FROM users")
    assert ("missing", "users") in status(repo, NO)[1]
    repo.heal("db", "reset")
    assert status(repo, OK) == ("clean", set())
    assert "already clean" in repo.heal("db", "reset").stdout
    repo.heal("db", "reset", "--undo")
    assert sql(repo, 'SELECT * FROM "it""s"') == [(1,)]
    repo.write("test.db", b"not a database" * 100)
    assert status(repo, UNREACHABLE)[0] == "unknown"


def test_a_long_list_of_schema_drift_is_cut_short_after_its_tables(empty):
    repo = shop(empty, "shared")
    reset(repo)
    indexes = [f"CREATE INDEX i{number} ON more (n)" for number in range(20)]
    sql(repo, ";".join(["CREATE TABLE more (n)", *indexes]))
    lines = repo.heal("db", "status", code=NO).stdout.splitlines()
    assert lines[1] == "  schema drift: table more is not in the seed"
    assert lines[-2] == "  schema drift: and 9 more, which --json lists"


def test_dirt_that_is_only_in_the_wal_is_seen_and_removed(empty):
    repo = shop(empty, "shared")
    repo.heal("db", "reset")
    crash = """import os, test_shop
db = test_shop.connect()
db.execute("DELETE FROM users")
db.commit()
os._exit(0)"""
    repo.run("python", "-c", crash, env=URL, code=OK)
    assert (repo.path / "test.db-wal").stat().st_size
    assert status(repo, NO)[0] == "dirty"
    repo.heal("db", "reset")
    assert sql(repo, "SELECT count(*) FROM users") == [(1,)]
    assert sql(repo, "PRAGMA journal_mode") == [("wal",)]
    repo.heal("db", "reset", "--undo")
    assert sql(repo, "SELECT count(*) FROM users") == [(0,)]


def test_a_foreign_database_is_reset_only_after_a_person_adopts_it(empty):
    repo = shop(empty, "shared")
    repo.run("python", "migrate.py", env=URL, code=OK)
    assert status(repo, OK)[0] == "clean", "a column that differs in every seed is no dirt"
    sql(repo, "INSERT INTO users (email) VALUES ('precious')")
    assert "heal db adopt" in repo.heal("db", "reset", code=NO).stderr
    repo.pytest(flags=["--reset"], code=FAILED)
    repo.heal("db", "adopt", code=NO)
    assert len(sql(repo, "SELECT * FROM users")) == 2
    repo.as_person("db", "adopt")
    repo.heal("db", "reset")
    assert len(sql(repo, "SELECT * FROM users")) == 1


def test_an_open_transaction_stops_a_reset_and_loses_nothing(empty):
    repo = shop(empty, "shared")
    repo.pytest(code=OK)
    with closing(sqlite3.connect(repo.path / "test.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "transaction open" in repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert len(sql(repo, "SELECT * FROM users")) == 2


def test_the_seed_is_rebuilt_only_when_its_inputs_change(empty):
    repo = shop(empty, "clone")
    append(repo, "migrate.py", "open(os.environ['COUNTER'], 'a').write('x')\n")
    repo.heal("db", "exec", "--", "pytest")
    repo.heal("db", "exec", "--", "pytest")
    assert repo.executions == 1
    append(repo, "migrate.py", "raise SystemExit('migration 7 broke')\n")
    assert "migration 7 broke" in repo.pytest(code=UNREACHABLE).stderr
    assert scratch(repo) == ["s"]


def test_an_alias_of_the_shared_database_is_redirected(empty):
    repo = shop(empty, "clone")
    shown = repo.heal(
        "db", "exec", "--", "printenv", "OTHER", env={"OTHER": "file:./test.db?mode=rw"}
    ).stdout
    assert shown.startswith(f"file:{repo.path}/.heal/stores/")
    assert shown.endswith(".db?mode=rw\n")


def test_a_setup_that_writes_to_the_shared_database_is_caught(empty):
    repo = shop(empty, "clone")
    repo.edit("migrate.py", 'os.environ["DATABASE_URL"]', '"test.db"')
    assert "changed while setup ran" in repo.pytest(code=UNREACHABLE).stderr


def test_tests_that_are_pointed_back_at_the_shared_database_do_not_run(empty):
    repo = shop(empty, "clone")
    repo.heal("db", "reset")
    repo.write("conftest.py", "import os\nos.environ['DATABASE_URL'] = 'sqlite:///test.db'\n")
    assert "replaced heal's DATABASE_URL" in repo.pytest(code=UNREACHABLE).stderr
    repo.heal("verify", "test_signup", code=UNREACHABLE)
    assert status(repo, OK)[0] == "clean"


def test_a_launcher_that_drops_the_variables_gives_no_evidence(empty):
    repo = shop(empty, "clone")
    repo.write(
        "heal.toml", 'test_command = "env -i $(which pytest) {test}"\n' + repo.read("heal.toml")
    )
    assert (
        "nothing shows that the clean copy"
        in repo.heal("verify", "test_signup", code=UNREACHABLE).stderr
    )


def test_leaks_names_the_test_that_left_rows(empty):
    repo = shop(empty, "clone")
    found = repo.heal("db", "leaks", "--json", "--", "pytest", code=NO).json()
    assert found["tests"] == [{"test": "test_shop.py::test_signup", "tables": ["users"]}]
    assert "rolled back" in repo.heal("db", "leaks", "--", "pytest", "-n", "2", code=NO).stdout
    assert "nothing left behind" in repo.heal("db", "leaks", "--", "pytest", "-k", "reads").stdout


def test_clones_of_killed_runs_are_collected_and_live_ones_are_not(empty):
    repo = shop(empty, "clone")
    sleeper = repo.start("heal", "db", "exec", "--", "sh", "-c", "touch ../started; sleep 200")
    wait_for((repo.path.parent / "started").exists)
    repo.pytest(code=OK)
    assert scratch(repo) == ["c", "s"]
    sleeper.kill()
    sleeper.communicate()
    repo.pytest(code=OK)
    assert scratch(repo) == ["s"]


def test_ignored_tables_do_not_count(empty):
    repo = shop(empty, "shared")
    append(repo, "heal.toml", 'ignore = ["user*"]\n')
    repo.pytest(code=OK)
    assert status(repo, OK)[0] == "clean"


@pytest.mark.parametrize("env", [{}, {"TEST_URL": ""}])
def test_there_is_no_default_url(empty, env):
    empty.configure('[databases.main]\nurl = "${TEST_URL}"\nenv = ["DATABASE_URL"]\n')
    assert "TEST_URL" in empty.heal("db", "reset", env=env, code=USAGE).stderr


def test_an_unset_variable_in_the_url_is_looked_up_in_dotenv(empty):
    repo = shop(empty, "shared")
    repo.edit("heal.toml", "sqlite:///test.db", "${TEST_URL}")
    repo.write("api/.env", "FILE=from-dotenv.db\nTEST_URL=sqlite:///${FILE}\n")
    repo.heal("db", "reset")
    assert sql(repo, "SELECT count(*) FROM users", "from-dotenv.db") == [(1,)]


def test_only_a_person_may_accept_a_loss(empty):
    repo = shop(empty, "shared")
    assert "only a person" in repo.heal("db", "reset", "--accept-loss", code=NO).stderr
    repo.as_person("db", "reset", "--accept-loss")
    assert "goes with reset" in repo.heal("db", "status", "--accept-loss", code=USAGE).stderr


def test_any_other_store_is_dirty_until_its_command_runs(repo):
    repo.configure('[databases.search]\nreset = "echo x >>../resets"\n')
    repo.heal("db", "reset")
    assert status(repo, OK)[0] == "clean"
    repo.attempt(200)
    repo.attempt(201, NOT_RESET)
    repo.pytest(flags=["--reset"], code=FAILED)
    repo.heal("verify", "test_expired", code=NO)
    assert repo.read("../resets") == "x\n" * 3


def test_an_undo_that_fails_can_be_tried_again(empty):
    repo = shop(empty, "shared")
    repo.pytest(code=OK)
    repo.heal("db", "reset")
    with closing(sqlite3.connect(repo.path / "test.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        repo.heal("db", "reset", "--undo", code=UNREACHABLE)
    repo.heal("db", "reset", "--undo")
    assert len(sql(repo, "SELECT * FROM users")) == 2


def test_collecting_gets_a_clone_too(empty):
    repo = shop(empty, "clone")
    repo.write("conftest.py", "import os\nassert '.heal/stores' in os.environ['DATABASE_URL']\n")
    repo.pytest("--collect-only", code=OK)


def test_a_long_step_shows_progress_on_a_terminal_only(empty):
    repo = shop(empty, "clone")
    waiting = "import time\nwhile not os.path.exists('../seen'):\n    time.sleep(0.05)\n"
    append(repo, "migrate.py", waiting)
    ours, theirs = pty.openpty()
    reset = repo.start("heal", "db", "reset", stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"running the setup of main..." not in shown:
            shown += terminal.read(4096)
        repo.write("../seen", "")
        reset.communicate()

    append(repo, "migrate.py", "time.sleep(1)\n")
    assert repo.heal("db", "status").stderr == ""


@pytest.mark.parametrize(
    ("dropped", "database"), [("unset DATABASE_URL;", "unknown"), ("", "clean")]
)
def test_a_run_that_may_have_missed_its_copy_says_so_and_is_still_gated(empty, dropped, database):
    shop(empty, "clone").heal("db", "reset")
    reading = "python -c 'import test_shop; test_shop.test_reads(); exit(1)'"
    script = f"{dropped} DATABASE_URL=${{DATABASE_URL:-sqlite:///test.db}} {reading}"
    said = empty.heal("run", "--", "sh", "-c", script, code=NO).stderr
    assert ("drops DATABASE_URL" in said) == bool(dropped)
    assert empty.log(result="failed")[0]["database"] == database
    empty.heal("run", "--", "sh", "-c", script, code=UNCHANGED)


def test_django_is_not_migrated_while_its_settings_ignore_the_variable(empty):
    empty.sh("django-admin startproject shop .")
    empty.configure(
        CONFIG.format(mode="clone").replace('migrate.py"\n', 'manage.py migrate"\n').lstrip()
    )
    assert "Make them read DATABASE_URL" in empty.heal("db", "reset", code=USAGE).stderr
    assert not (empty.path / "db.sqlite3").exists()
    empty.write("shop/local.py", "import os\nNAME = os.environ['DATABASE_URL'][10:]\n")
    append(empty, "shop/settings.py", "from . import local\n")
    append(empty, "shop/settings.py", "DATABASES['default']['NAME'] = local.NAME\n")
    empty.heal("db", "reset")


def test_a_file_that_does_not_collect_raises_no_doubt_about_the_copy(empty):
    shop(empty, "clone").write("test_shop.py", "import missing")
    assert "warning" not in empty.pytest(code=pytest.ExitCode.INTERRUPTED).stderr
