"""pytest under the real tox, which drops every variable that it is not told about."""

import sqlite3
from contextlib import closing

import pytest

from support import BIN
from support.codes import FAILED, OK, UNCHANGED, UNREACHABLE

STORE = '[databases.main]\nurl = "sqlite:///shared.db"\nenv = ["DATABASE_URL"]\nsetup = "{}"\n'
DATABASE = """
import os, sqlite3
url = os.environ.get("DATABASE_URL", "sqlite:///shared.db")
db = sqlite3.connect(url[10:], isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS users (name UNIQUE)")
"""


def configure_tox(repo, settings="", file="tox.ini"):
    """The commands come from outside the environment, so that nothing is installed."""
    repo.write(".gitignore", ".tox\n*.db\n")
    if file == "tox.ini":
        head = "[tox]\nno_package = true\n[testenv]\nallowlist_externals = *\n"
        repo.write(file, f"{head}commands = {BIN}/pytest -q {{posargs}}\n{settings}\n")
    else:
        head = 'no_package = true\n[env_run_base]\nallowlist_externals = ["*"]\n'
        repo.write(file, f'{head}commands = [["{BIN}/pytest", "-q"]]\n{settings}\n')
    repo.env["VIRTUALENV_NO_SEED"] = "1"


@pytest.fixture
def shop(empty):
    empty.write("database.py", DATABASE)
    empty.write(
        "test_shop.py",
        "from database import db\ndef test_signup():\n"
        "    db.execute(\"INSERT INTO users VALUES ('ann')\")\n",
    )
    empty.run("python", "database.py", code=OK)
    return empty


def shared_rows(repo):
    with closing(sqlite3.connect(repo.path / "shared.db")) as db:
        return db.execute("SELECT name FROM users").fetchall()


def test_each_test_is_known_and_verified_alone(repo):
    configure_tox(repo, "pass_env = COUNTER\nset_env = PYTHONPATH = {tox_root}/lib")
    repo.write("lib/helper.py", "")
    repo.write("conftest.py", "import helper\n")
    repo.heal("run", "--", "tox", code=FAILED)
    assert list(repo.streaks()) == ["tests/test_login.py::test_expired"]
    repo.heal("run", "--", "tox", code=UNCHANGED)
    assert (
        repo.heal("verify", "test_expired", "--json", code=FAILED).json()["verdict"]
        == "fails-clean"
    )
    assert repo.executions == 2
    repo.edit("app.py", "200", "401")
    assert "test_expired passes" in repo.heal("run", "--", "tox", code=OK).stderr


@pytest.mark.parametrize(
    ("file", "settings"), [("tox.ini", ""), ("tox.ini", "passenv = *"), ("tox.toml", "")]
)
def test_the_copy_reaches_the_tests(shop, file, settings):
    configure_tox(shop, settings, file)
    shop.configure(STORE.format("python database.py"))
    shop.sh("heal run -- tox; heal run -- sh -c tox; heal verify test_signup")
    assert (
        "test_signup left changes in users"
        in shop.heal("db", "leaks", "--", "tox", code=FAILED).stdout
    )
    assert shared_rows(shop) == []


def test_tests_that_tox_points_at_the_shared_database_do_not_run(shop):
    configure_tox(shop, "set_env = DATABASE_URL = sqlite:///shared.db")
    shop.configure(STORE.format("python database.py"))
    assert (
        "it opened shared.db by its path" in shop.heal("run", "--", "tox", code=UNREACHABLE).stderr
    )
    assert shared_rows(shop) == []


@pytest.mark.parametrize(
    ("file", "settings", "passed"),
    [
        ("tox.ini", "", False),
        ("tox.ini", "pass_env = PG*\ndescription = *", False),
        ("tox.ini", "passenv = *", True),
        ("tox.ini", "pass_env =\n    HOME\n    DATABASE_*", True),
        ("tox.toml", 'pass_env = [\n"HOME",\n"*_URL",\n]', True),
    ],
)
def test_a_setup_through_tox_runs_only_if_the_variable_is_passed(shop, file, settings, passed):
    configure_tox(shop, settings, file)
    shop.env["OTHER_NAME_FOR_IT"] = "sqlite:///shared.db"
    shop.configure(STORE.format("tox exec -e py -- python database.py"))
    result = shop.pytest(code=OK if passed else 64)
    assert passed or "Add it to pass_env" in result.stderr


def test_the_hash_seed_that_tox_draws_is_no_change(repo):
    configure_tox(repo, "pass_env = COUNTER")
    repo.heal("run", "--", "tox", code=FAILED)
    assert "1 passed" in repo.heal("run", "--", "tox", "--", "tests", code=UNCHANGED).stdout
    assert repo.executions == 1
    repo.heal("run", "--", "tox", code=FAILED, env={"PYTHONHASHSEED": "7"})
