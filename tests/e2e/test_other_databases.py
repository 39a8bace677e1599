"""Tests and `setup` stay off the databases that `.env` files name, and off the shared one."""

import json
import re

import psycopg
import pytest

from support.codes import FAILED, OK, UNREACHABLE, USAGE
from support.killing import KILLED
from support.postgres_shop import PostgresShop
from support.shop import append, shop, sql, status
from support.stores import in_process

REAL = [("real",)]


@pytest.fixture
def repo(empty):
    """The SQLite shop, beside a developer's database in a sub-folder."""
    empty.write(".gitignore", ".env\n*.db\n")
    empty.write("api/.env", "DB_DATABASE=dev.db\n")
    sql(empty, "PRAGMA journal_mode = WAL; CREATE TABLE mine AS SELECT 'real'", "api/dev.db")
    return shop(empty, "clone")


def wiping(path):
    """Python that checks that a SQLite file has the developer's row, and then deletes it."""
    return (
        f"import os, sqlite3\ndb = sqlite3.connect({path}, isolation_level=None)\n"
        "assert db.execute('DELETE FROM mine').rowcount == 1\ndb.close()\n"
    )


BY_VARIABLE = wiping("os.environ.get('DB_DATABASE', 'api/dev.db')")


def mine(repo, file="api/dev.db"):
    return sql(repo, "SELECT * FROM mine", file)


def test_setup_gets_a_stand_in_for_a_file_and_is_told_which_variable_to_list(repo):
    repo.write("migrate.py", BY_VARIABLE)
    said = repo.pytest(code=USAGE).stderr
    assert "another database in DB_DATABASE" in said
    assert mine(repo) == REAL


def test_each_run_gets_its_own_stand_in_and_nothing_is_left_beside_the_file(repo):
    repo.write("conftest.py", BY_VARIABLE)
    for _ in range(2):
        assert "warning" not in repo.pytest(code=OK).stderr
    assert sorted(path.name for path in (repo.path / "api").iterdir()) == [".env", "dev.db"]
    assert mine(repo) == REAL


def test_an_allowed_variable_is_left_alone(repo):
    repo.write("conftest.py", BY_VARIABLE)
    append(repo, "heal.toml", 'allow = ["DB_DATABASE"]\n')
    assert "warning" not in repo.pytest(code=OK).stderr
    assert mine(repo) == []


@pytest.mark.parametrize("culprit", ["conftest.py", "migrate.py"])
def test_a_file_that_is_changed_all_the_same_was_saved_first(repo, culprit):
    repo.write("conftest.py", "")
    append(repo, culprit, wiping("'api/dev.db'"))
    said = repo.pytest(code=OK).stderr
    saved = re.search(r"api/dev.db changed .* before is in (\S+)\. ", said)[1]
    assert mine(repo, saved) == REAL


def test_a_file_that_is_only_read_draws_no_warning(repo):
    reading = "sqlite3.connect('api/dev.db').execute('SELECT * FROM mine')"
    repo.write("conftest.py", f"import os, sqlite3\n{reading}\nos.utime('api/dev.db')\n")
    assert "warning" not in repo.pytest(code=OK).stderr


def test_tests_that_dotenv_points_at_another_database_do_not_run(repo):
    repo.write("api/.env", "DATABASE_URL=sqlite:///api/dev.db\n")
    repo.write("conftest.py", "import os\nos.environ['DATABASE_URL'] = 'sqlite:///api/dev.db'\n")
    assert "points at the database in .env" in repo.pytest(code=UNREACHABLE).stderr


def test_a_test_that_opens_the_shared_file_by_its_path_is_stopped(repo):
    repo.heal("db", "reset")
    repo.edit("test_shop.py", 'os.environ["DATABASE_URL"]', '"test.db"')
    assert "opened test.db by its path" in repo.pytest(code=UNREACHABLE).stderr
    assert "opened test.db" in repo.heal("verify", "test_signup", code=UNREACHABLE).stderr
    assert status(repo, OK)[0] == "clean"


def test_where_no_probe_can_stop_that_the_shared_file_was_saved_first(repo):
    repo.heal("db", "reset")
    script = "import sqlite3; sqlite3.connect('test.db').executescript('DROP TABLE users')"
    said = repo.heal("db", "exec", "--", "python", "-c", script).stderr
    saved = re.search(r"test.db changed .* before is in (\S+)\. ", said)[1]
    assert sql(repo, "SELECT count(*) FROM users", saved) == [(1,)]


@pytest.mark.parametrize("launcher", ["turbo run migrate", "nx run-many -t migrate"])
def test_setup_gets_its_database_through_a_task_runner_and_past_its_cache(node, launcher):
    repo = shop(node, "clone")
    root = {"name": "shop", "workspaces": ["api"], "packageManager": "npm@10.0.0"}
    api = {"name": "api", "scripts": {"migrate": "python ../migrate.py"}}
    repo.write("package.json", json.dumps(root))
    repo.write("package-lock.json", '{"lockfileVersion": 3, "packages": {}}')
    repo.write("api/package.json", json.dumps(api))
    repo.write("turbo.json", '{"tasks": {"migrate": {}}}')
    repo.write("nx.json", '{"targetDefaults": {"migrate": {"cache": true}}}')
    repo.write(".npmrc", "update-notifier=false\noffline=true\n")
    repo.env |= {"NX_DAEMON": "false", "NX_NO_CLOUD": "true", "DO_NOT_TRACK": "1"}
    repo.env |= {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    repo.edit("heal.toml", "python migrate.py", launcher)
    for _ in range(2):
        repo.heal("db", "exec", "--", "pytest", code=OK)
        repo.heal("db", "drop")


@pytest.fixture
def pg(empty, servers):
    """The PostgreSQL shop, beside a developer's database on the same server."""
    project = PostgresShop(empty, servers.postgres)
    project.dev = project.by_hand(name=f"dev_{project.name}")
    empty.write(".gitignore", ".env*\n")
    empty.write("api/.env", f"DEV_URL={project.server.url(project.dev)}\nDB_NAME={project.dev}\n")
    project.configure("clone")
    return project


def test_a_neighbour_on_the_server_gets_an_empty_stand_in(pg):
    shown = pg.repo.heal("db", "exec", "--", "printenv", "DEV_URL", "DB_NAME", "DATABASE_URL")
    url, name, own = shown.stdout.split()
    assert name.startswith(f"{pg.name}_heal_")
    assert url == pg.server.url(name) != own

    pg.repo.edit("test_shop.py", "DATABASE_URL", "DEV_URL")
    assert "another database in DEV_URL, DB_NAME" in pg.repo.pytest(code=FAILED).stderr
    assert pg.users(pg.dev) == ["admin"]
    assert pg.scratch() == ["seed", "standby"]


def test_tests_that_load_dotenv_over_a_stand_in_do_not_run(pg):
    pg.repo.write("conftest.py", "import dotenv\ndotenv.load_dotenv('api/.env', override=True)\n")
    assert "add DEV_URL to databases.main.allow" in pg.repo.pytest(code=UNREACHABLE).stderr
    append(pg.repo, "heal.toml", 'allow = ["DEV_URL", "DB_NAME"]\n')
    pg.repo.pytest(code=OK)


def test_a_neighbour_that_setup_reaches_all_the_same_was_saved_first(pg):
    wipe = f"psycopg.connect('{pg.server.url(pg.dev)}', autocommit=True).execute('TRUNCATE users')"
    append(pg.repo, "setup_db.py", wipe)
    said = pg.repo.pytest(code=OK).stderr
    saved = re.search(rf"database {pg.dev}, which .env names, changed .* before is in (\w+)", said)[
        1
    ]
    assert pg.users(saved) == ["admin"]


def parsing(variable):
    """A test that empties the database which `.env` has in a variable, whatever heal sets."""
    return f"""import dotenv, psycopg
def test_wipes():
    url = dotenv.dotenv_values("api/.env")["{variable}"]
    psycopg.connect(url, autocommit=True).execute("TRUNCATE users")
"""


def test_a_neighbour_that_a_test_finds_in_dotenv_was_saved_first_though_it_is_in_use(pg):
    pg.repo.write("test_shop.py", parsing("DEV_URL"))
    with psycopg.connect(pg.server.url(pg.dev), autocommit=True):
        said = pg.repo.pytest(code=OK).stderr
    saved = re.search(rf"database {pg.dev}, which .env names, changed .* is in (\w+)", said)[1]
    assert pg.users(saved) == ["admin"]


def test_a_standby_serves_until_its_database_changes_and_outlasts_a_kill(pg, capfd):
    def standbys():
        with in_process.copies(pg.repo, None):
            pass
        return {name for name in pg.server.databases() if re.match(rf"{pg.name}_heal_\w+_k", name)}

    (first,) = standbys()
    assert standbys() == {first}
    pg.server.sql(pg.dev, "INSERT INTO users (t) VALUES ('precious')")
    (second,) = standbys()
    assert second != first
    assert "changed" not in capfd.readouterr().err

    wipe = f"psql -c 'TRUNCATE users' '{pg.server.url(pg.dev)}'; kill -9 $PPID"
    pg.repo.heal("db", "exec", "--", "sh", "-c", wipe, code=KILLED)
    assert second in standbys()
    assert f"before is in {second}" in capfd.readouterr().err
    assert pg.users(second) == ["admin", "precious"]


def test_a_test_that_takes_another_servers_database_from_dotenv_does_not_run(pg, tmp_path):
    pg.repo.write("api/.env", f"REPORTS_URL=postgresql:///reports?host={tmp_path}\n")
    pg.repo.write("test_wipes.py", parsing("REPORTS_URL"))
    assert "test_wipes.py takes REPORTS_URL" in pg.repo.pytest(code=USAGE).stderr

    honest = "import os, dotenv\nURL = (dotenv.dotenv_values() | os.environ).get('REPORTS_URL')\n"
    pg.repo.write("test_wipes.py", honest)
    pg.repo.pytest(code=OK)


def test_a_database_on_another_server_is_blocked_and_other_files_set_nothing(pg, tmp_path):
    elsewhere = f"postgresql:///production?host={tmp_path}"
    pg.repo.write(".env", f"REPORTS_URL={elsewhere}\nBASE_URL=postgresql://?host={tmp_path}\n")
    pg.repo.write(".env.local", f'REPORTS_DSN="host={tmp_path} dbname=production"\n')
    pg.repo.write(".env.production", f"REPLICA_URL={elsewhere}\n")
    shown = pg.repo.heal("db", "exec", "--", "env").stdout
    assert "REPORTS_URL=postgresql:///blocked_by_heal" in shown
    assert f"REPORTS_DSN=host={tmp_path} dbname=blocked_by_heal" in shown
    assert "REPLICA_URL" not in shown
    assert "\nBASE_URL" not in shown
