"""What the machinery does for any engine, shown with SQLite and faults put into its engine."""

import os
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from heal_check import system, text
from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.execution import databases
from heal_check.execution.command import new_run_id, run_folder
from heal_check.stores.engines.sqlite import Sqlite
from support.shop import SCHEMA, append, shop, sql
from support.stores.in_process import after_each_call

SAVE = "heal_check.stores.engine.Engine.save"
COUNT_SETUPS = "open(os.environ['COUNTER'], 'a').write('x')\n"


@pytest.fixture
def repo(empty):
    shop(empty, "shared")
    append(empty, "migrate.py", COUNT_SETUPS)
    with mock.patch.dict(os.environ, empty.env, clear=True):
        yield empty


def store(repo):
    return Context(str(repo.path)).stores[0]


def emails(repo, file="test.db"):
    return [email for (email,) in sql(repo, "SELECT email FROM users ORDER BY id", file)]


def on_a_copy(repo, query, checkout=None):
    context = Context(str(repo.path))
    run = new_run_id()
    with run_folder(context, run), databases.Databases(context, run, "copies", checkout) as stores:
        return sql(repo, query, stores.variables["DATABASE_URL"].removeprefix("sqlite:///"))


def lose_in_each_copy(monkeypatch, email):
    """Make the engine one that copies row by row, and misses one."""
    overwrite = Sqlite.overwrite

    overwrite_saved = Sqlite.overwrite_saved

    def lossy(engine, source, target, keep=None):
        if keep:
            overwrite_saved(engine, source, target, keep)
        else:
            overwrite(engine, source, target)
        with closing(sqlite3.connect(target, isolation_level=None)) as db:
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'users'").fetchone():
                db.execute("DELETE FROM users WHERE email = ?", [email])

    monkeypatch.setattr(Sqlite, "overwrite", lossy)
    monkeypatch.setattr(Sqlite, "overwrite_saved", lossy)
    monkeypatch.setattr(Sqlite, "copies_whole", False)


def test_an_undo_that_reads_back_otherwise_stops_the_reset(repo, monkeypatch):
    store(repo).reset()
    sql(repo, "INSERT INTO users (email) VALUES ('precious')")
    lose_in_each_copy(monkeypatch, "precious")
    with pytest.raises(Unreachable, match=r"left as it is.*the contents of users"):
        store(repo).reset()
    assert emails(repo) == ["admin@example.com", "precious"]
    assert not list(repo.path.glob(".heal/stores/*/u*"))


def test_where_a_copy_of_the_seed_is_not_faithful_setup_is_run_in_its_place(repo, monkeypatch):
    lose_in_each_copy(monkeypatch, "admin@example.com")
    assert on_a_copy(repo, "SELECT email FROM users") == [("admin@example.com",)]
    assert repo.executions == 2

    store(repo).reset()
    sql(repo, "UPDATE users SET email = 'changed'")
    store(repo).reset()
    assert emails(repo) == ["admin@example.com"]
    assert store(repo).status().state == "clean"
    monkeypatch.undo()
    store(repo).reset(undo=True)
    assert emails(repo) == ["changed"]


def test_an_undo_that_does_not_arrive_whole_says_so_and_is_kept(repo, monkeypatch):
    store(repo).reset()
    sql(repo, "INSERT INTO users (email) VALUES ('precious')")
    store(repo).reset()
    (undo,) = repo.path.glob(".heal/stores/*/u*.db")
    lose_in_each_copy(monkeypatch, "precious")
    monkeypatch.setattr(Sqlite, "atomic", False)
    with pytest.raises(Unreachable, match="differs from it in the contents of users"):
        store(repo).reset(undo=True)
    store(repo).status()
    assert emails(repo, undo) == ["admin@example.com", "precious"]


@pytest.mark.parametrize("journal_mode", ["WAL", "DELETE"])
@pytest.mark.parametrize("has_setup", [True, False], ids=["a seed with tables", "an empty seed"])
def test_a_database_that_is_written_to_all_along_is_left_as_it_is(repo, journal_mode, has_setup):
    if not has_setup:
        repo.edit("heal.toml", 'setup = "python migrate.py"', "")
    store(repo).reset()
    sql(repo, f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE late (n)")
    with (
        after_each_call(SAVE, lambda: sql(repo, "INSERT INTO late VALUES (1)")),
        pytest.raises(Unreachable, match="left as it is, since something keeps writing"),
    ):
        store(repo).reset()
    assert sql(repo, "SELECT count(*) FROM late") == [(3,)]
    assert store(repo).status().problem == ""
    assert not list(repo.path.glob(".heal/stores/*/u*"))
    store(repo).reset()
    assert store(repo).status().state == "clean"


def test_a_file_with_pages_of_another_size_is_reset_and_brought_back(repo):
    store(repo).reset()
    sql(repo, "PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")
    sql(repo, "PRAGMA journal_mode = WAL; INSERT INTO users (email) VALUES ('precious')")
    store(repo).reset()
    assert emails(repo) == ["admin@example.com"]
    store(repo).reset(undo=True)
    assert emails(repo) == ["admin@example.com", "precious"]
    assert sql(repo, "PRAGMA page_size") == [(1024,)]


def test_a_new_host_name_orphans_nothing(repo, monkeypatch):
    store(repo).reset()
    sql(repo, "INSERT INTO users (email) VALUES ('precious')")
    store(repo).reset()
    monkeypatch.setattr(system, "machine_name", lambda: "another-network.local")
    assert store(repo).status().state == "clean"
    assert repo.executions == 1
    store(repo).reset(undo=True)
    assert "precious" in emails(repo)


def test_a_seed_stored_by_release_0_1_0_is_used(repo):
    """It is found under that release's key and digest, with no claim and no cache beside it."""
    root = repo.path.resolve()
    key = text.digest(system.machine_name(), f"{root}/.heal", f"{root}/test.db", size=6)
    content = repo.run("sha256sum", "migrate.py").stdout.split()[0]
    inputs = text.digest("python migrate.py", "migrate.py", content)
    seed = f".heal/stores/main-{key}/s00000000.db"
    repo.write(f"{seed}.json", f'{{"role": "seed", "inputs": "{inputs}", "built": 1}}')
    sql(repo, "CREATE TABLE users AS SELECT 'from the release' AS email", seed)
    assert on_a_copy(repo, "SELECT email FROM users") == [("from the release",)]


def test_seeds_of_other_trees_neither_serve_nor_push_out_the_working_trees(repo, tmp_path):
    on_a_copy(repo, "SELECT 1")
    for number in range(4):
        (tmp_path / "migrate.py").write_text(SCHEMA.replace("admin@example.com", f"tree {number}"))
        found = on_a_copy(repo, "SELECT email FROM users", (str(tmp_path), repo.env))
        assert found == [(f"tree {number}",)]
    assert on_a_copy(repo, "SELECT email FROM users") == [("admin@example.com",)]
    assert repo.executions == 1
    assert len(list(repo.path.glob(".heal/stores/*/s*.db"))) == 4
