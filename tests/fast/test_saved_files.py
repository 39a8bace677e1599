"""The copies that heal saves of a SQLite file, while others write to it and watch it too."""

import os
import sqlite3
from contextlib import closing

import pytest

from heal_check.stores.guarding.saved_files import SavedFile


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def count(path):
    return sql(path, "SELECT count(*) FROM notes")[0][0]


class Dev:
    """A developer's database, with one row."""

    def __init__(self, folder, journal_mode):
        self.path = str(folder / "dev.db")
        self.stores = folder / "stores"
        sql(self.path, f"PRAGMA journal_mode = {journal_mode}")
        sql(self.path, "CREATE TABLE notes AS SELECT 'first' AS word")
        self._writes = 0

    def watch(self):
        return SavedFile(self.path, str(self.stores))

    def write(self, statement="INSERT INTO notes VALUES ('more')"):
        sql(self.path, statement)
        # Several writes may fall within one tick of the file system's clock.
        self._writes += 1
        os.utime(self.path, (self._writes, self._writes))

    def during_a_command(self, *statement):
        saved = self.watch()
        self.write(*statement)
        return saved.finish()


@pytest.fixture(params=["DELETE", "WAL"])
def dev(request, tmp_path):
    return Dev(tmp_path, request.param)


def test_each_of_two_commands_is_told_of_a_change(dev):
    watches = [dev.watch(), dev.watch()]
    dev.write("DELETE FROM notes")
    assert [count(saved.finish()) for saved in watches] == [1, 1]


def test_a_long_commands_copy_outlasts_any_number_of_short_ones(dev):
    long = dev.watch()
    for _ in range(5):
        dev.write()
        assert dev.watch().finish() is None
    assert count(long.finish()) == 1


def test_a_change_during_a_killed_command_is_reported_by_the_next_and_only_once(dev):
    dev.watch()._watch.release()  # As the kernel does for a process that has died.
    dev.write("DELETE FROM notes")
    (rescued,) = dev.watch().rescued_after_kills()
    assert count(rescued) == 1
    assert dev.watch().rescued_after_kills() == []


def test_a_killed_command_that_changed_nothing_is_not_reported(dev):
    dev.watch()._watch.release()
    assert dev.watch().rescued_after_kills() == []


def test_the_copy_from_before_a_wipe_outlasts_a_development_servers_writes(dev):
    for _ in range(4):
        dev.during_a_command()
    before_the_wipe = dev.during_a_command("DELETE FROM notes")
    for _ in range(4):
        dev.during_a_command()
    assert len(list(dev.stores.glob("saved/*/before-*"))) == 5
    assert count(before_the_wipe) == 5
