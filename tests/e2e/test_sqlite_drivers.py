"""A JavaScript test that opens the shared SQLite file by its path is stopped, with any driver."""

import os
from ctypes.util import find_library

import pytest

from support.codes import OK, UNREACHABLE
from support.repo import ROOT
from support.shop import shop, sql
from support.stores import in_process
from support.tools import TOOLS, require

BETTER_SQLITE3 = ROOT / "tests/fixtures/node-sqlite/node_modules/better-sqlite3"
NODE = ["node", "--test"]
DRIVERS = {
    "node:sqlite": (NODE, "node:test", "{ DatabaseSync as Database } from 'node:sqlite'"),
    "better-sqlite3": (NODE, "node:test", f"Database from '{BETTER_SQLITE3}/lib/index.js'"),
    "bun:sqlite": (["bun", "test"], "bun:test", "{ Database } from 'bun:sqlite'"),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_shared_file_is_off_limits_and_the_copy_is_not(empty, driver):
    command, test_module, imported = DRIVERS[driver]
    program = require("bun") if "bun" in command else require(str(TOOLS / "newest/node/bin/node"))
    if driver == "better-sqlite3" and not BETTER_SQLITE3.exists():
        require(str(BETTER_SQLITE3))
    empty.env["PATH"] = f"{os.path.dirname(program)}:{empty.env['PATH']}"
    repo = shop(empty, "clone")
    in_process.reset(repo)
    repo.write(
        "shop.test.mjs",
        f"""
        import {{ test }} from '{test_module}';
        import {imported};
        Database.setCustomSQLite?.('{find_library("sqlite3")}'); // conda's Bun brings none.
        const path = process.env.DATABASE_URL.replace('sqlite:///', '');
        test('wipes', () => {{ new Database(path).exec('DELETE FROM users'); }});
        """,
    )
    repo.heal("run", "--", *command, code=OK)

    repo.edit("shop.test.mjs", "Database(path)", "Database('./test.db')")
    assert "opened test.db by its path" in repo.heal("run", "--", *command, code=UNREACHABLE).stderr
    assert sql(repo, "SELECT count(*) FROM users") == [(1,)]
