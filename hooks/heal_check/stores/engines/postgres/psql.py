"""PostgreSQL's client programs: `pg_dump`, and `psql` held open for one transaction."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from heal_check import text
from heal_check.errors import Unreachable
from heal_check.stores.engines.postgres import dumps
from heal_check.stores.engines.postgres.connections import Server
from heal_check.stores.engines.postgres.reader import ROWS_PER_FETCH, client_encoding

# While this table holds a duplicate, a COMMIT fails. So nothing in a dump can end the transaction.
_FORBID_COMMIT = """CREATE TEMPORARY TABLE heal_guard (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
INSERT INTO heal_guard VALUES (1), (1)"""
_ALLOW_COMMIT = "DELETE FROM pg_temp.heal_guard"


class ClientFailed(Unreachable):
    """A client program failed. Whatever it was doing to the database was rolled back."""

    def __init__(self, program: str, errors: bytes) -> None:
        cause = text.line(text.decode(errors[-2000:])).rstrip(".")
        super().__init__(f"{program} failed: {cause}")


def dump(server: Server, database: str, path: str, *options: str) -> None:
    arguments = ["--lock-wait-timeout=5000", *options, "--file", path]
    process = _start("pg_dump", server, database, arguments, stderr=subprocess.PIPE)
    errors = process.communicate()[1]
    if process.returncode:
        raise ClientFailed("pg_dump", errors)


def copy(server: Server, source: str, target: str) -> None:
    """Fill an empty database from another. This user may be unable to act as the owners."""
    with tempfile.NamedTemporaryFile() as file:
        dump(server, source, file.name, "--no-owner", "--no-privileges")
        with transaction(server, target) as session:
            session.load(file.name)
            session.commit()


@contextmanager
def transaction(server: Server, database: str) -> Iterator[Psql]:
    """It is rolled back unless `commit` is called, also if heal is killed."""
    options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]
    variables = ["--set", "ON_ERROR_STOP=1", "--set", f"FETCH_COUNT={ROWS_PER_FETCH}"]
    with tempfile.TemporaryFile() as errors:
        process = _start("psql", server, database, options + variables, stderr=errors)
        try:
            yield Psql(process, errors)
        except BaseException:
            process.kill()
            raise
        finally:
            process.communicate()


def _start(
    program: str, server: Server, database: str, arguments: list[str], stderr: IO[bytes] | int
) -> subprocess.Popen[bytes]:
    settings = {
        key: str(value) for key, value in conninfo_to_dict(server.conninfo(database)).items()
    }
    env = dict(os.environ)
    # A dump is in the database's own encoding, so that it can hold any bytes.
    del settings["client_encoding"]
    env.pop("PGCLIENTENCODING", None)
    if "password" in settings:
        # Other users can read a command line.
        env["PGPASSWORD"] = settings.pop("password")
    command = [program, "--no-password", "--dbname", make_conninfo(**settings), *arguments]
    try:
        return subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        )
    except OSError as error:
        raise ClientFailed(program, f"it cannot be started ({error.strerror})".encode()) from None


class Psql:
    """Only psql can load a dump. To read one back before it is committed, queries go there too."""

    def __init__(self, process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._input = process.stdin
        self._output = process.stdout
        self._errors = errors
        self._end = os.urandom(8).hex()
        self._encoding = "UTF8"
        self.run("SET client_min_messages = error; BEGIN READ WRITE")
        facts = "SELECT current_setting('server_version_num')::int, getdatabaseencoding()"
        version, server_encoding = self.fetch(facts)[0]
        self.server_version: int = version
        self._encoding = client_encoding(server_encoding)
        self._restore_settings()
        self.run(_FORBID_COMMIT)

    def run(self, statements: str) -> None:
        self._finish(f"{statements};".encode(self._encoding))

    def fetch(self, query: str) -> Sequence[Sequence[Any]]:
        return list(self.stream(query))

    def stream(self, query: str) -> Iterator[Sequence[Any]]:
        command = f"SELECT row_to_json(q) FROM ({query}) q;".encode(self._encoding)
        for line in self._lines(command):
            yield json.loads(line.decode(self._encoding), object_pairs_hook=_values)

    def load(self, path: str) -> None:
        known_settings = {row[0] for row in self.fetch("SELECT lower(name) FROM pg_settings")}
        dumps.make_loadable(path, known_settings)
        self._include(path)
        self._restore_settings()

    def attempt(self, commands: Sequence[str]) -> None:
        """Run statements and psql's own commands. If one fails, take them all back."""
        script = [
            "SAVEPOINT attempt;",
            r"\set ON_ERROR_STOP 0",
            *commands,
            "SELECT 1;",  # After an error, every statement fails.
            r"\if :ERROR",
            "ROLLBACK TO SAVEPOINT attempt;",
            r"\endif",
            r"\set ON_ERROR_STOP 1",
        ]
        # In a file, since psql's answers could fill one pipe while heal fills the other.
        with tempfile.NamedTemporaryFile() as file:
            file.write("\n".join(script).encode(self._encoding, "replace") + b"\n")
            file.flush()
            self._include(file.name)

    def _include(self, path: str) -> None:
        escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b"'", b"''")
        self._finish(b"\\include '" + escaped + b"'")

    def commit(self) -> None:
        self.run(_ALLOW_COMMIT)
        try:
            self.run("COMMIT")
        except ClientFailed as error:
            raise Unreachable(
                f"{error}. That was while committing, so the database has either its old contents "
                "or its new ones. `heal db status` shows which."
            ) from None

    def _restore_settings(self) -> None:
        """A dump sets these for itself."""
        self.run(f"SET client_encoding = {self._encoding}; SET lock_timeout = '5s'")
        self.run("SET client_min_messages = error; SET statement_timeout = 0")

    def _finish(self, command: bytes) -> None:
        for _ in self._lines(command):
            pass

    def _lines(self, command: bytes) -> Iterator[bytes]:
        end = f"{self._end}\n".encode()
        with suppress(BrokenPipeError):
            self._input.write(command + b"\n\\echo " + end)
            self._input.flush()
        for line in self._output:
            if line == end:
                return
            yield line
        self._process.wait()
        self._errors.seek(0)
        raise ClientFailed("psql", self._errors.read())


def _values(pairs: list[tuple[str, Any]]) -> list[Any]:
    """A row's values in order. Its columns' names need not be distinct."""
    return [value for _, value in pairs]
