"""Lets a `setup` that creates users or roles run again, though those belong to the whole server.

heal notes the accounts that it saw `setup` create. When `setup` later fails, heal writes down the
statements that make those accounts, and drops them for a second try. Afterwards it runs the
statements, so each account has its old password and grants, and the new grants too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pymysql

from heal_check import system
from heal_check.stores.engines.mysql.session import Session, quoted

_ACCESS_DENIED = (1044, 1142, 1227)
# A grant outlasts its table, column or routine, but cannot be made again without it.
_OBJECT_IS_GONE = (1049, 1054, 1146, 1305)


class Account(NamedTuple):
    user: str
    host: str
    """A role in MariaDB has none."""

    def __str__(self) -> str:
        if not self.host:
            return quoted(self.user)
        return f"{quoted(self.user)}@{quoted(self.host)}"

    @property
    def keyword(self) -> str:
        """A role in MySQL is a locked user."""
        return "USER" if self.host else "ROLE"


class SetupAccounts:
    def __init__(self, session: Session, folder: str) -> None:
        self._session = session
        self._notes = f"{folder}/accounts.json"
        self._journal = f"{folder}/accounts-set-aside.json"

    @contextmanager
    def noting(self, database: str, setup_text: str) -> Iterator[None]:
        before = self._all()
        try:
            yield
        finally:
            # Someone else may have created an account meanwhile.
            made = {
                account
                for account in self._all() - before
                if re.search(rf"\b{re.escape(account.user)}\b", setup_text)
                or any(database in grant.replace("\\", "") for grant in self._grants(account))
            }
            if made:
                system.write_file(self._notes, json.dumps(sorted(self._noted() | made)).encode())

    def _noted(self) -> set[Account]:
        stored = json.loads(system.read_file(self._notes) or b"[]")
        return {Account(user, host) for user, host in stored}

    def _all(self) -> set[Account]:
        return {Account(*row) for row in self._ask("SELECT user, host FROM mysql.user")}

    def _ask(self, query: str) -> list[tuple[str, ...]]:
        """Nothing, if this user may not see the server's accounts."""
        try:
            return self._session.run(query)
        except pymysql.OperationalError as error:
            if error.args[0] not in _ACCESS_DENIED:
                raise
            return []

    def _grants(self, account: Account) -> list[str]:
        return [grant for (grant,) in self._ask(f"SHOW GRANTS FOR {account}")]

    def made_by_setup(self) -> list[Account]:
        """Those that can be set aside. Dropping a role would take it from a person's own users."""
        user, _, host = self._session.run("SELECT current_user()")[0][0].rpartition("@")
        ours = (self._noted() & self._all()) - {Account(user, host)}
        query = "SELECT from_user, from_host, to_user, to_host FROM mysql.role_edges"
        if self._session.is_mariadb:
            # There, whoever creates a role is given it.
            query = """SELECT role, '', user, host FROM mysql.roles_mapping
                WHERE CONCAT(user, '@', host) <> current_user()"""
        given_to_others = {
            Account(*row[:2]) for row in self._ask(query) if Account(*row[2:]) not in ours
        }
        return sorted(ours - given_to_others)

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        accounts = self.made_by_setup()
        # The statements hold the hashes of passwords.
        system.write_file(self._journal, json.dumps(self._statements(accounts)).encode(), 0o600)
        try:
            for account in accounts:
                self._session.run(f"DROP {account.keyword} {account}")
            yield
        finally:
            self.put_back()

    def _statements(self, accounts: list[Account]) -> list[str]:
        """They can be run any number of times, whether or not the accounts exist."""
        if not self._session.is_mariadb:
            self._session.set({"print_identified_with_as_hex": 1})
        statements = [f"CREATE {each.keyword} IF NOT EXISTS {each}" for each in accounts]
        for account in accounts:
            statements += self._grants(account)
        for account in accounts:
            if account.keyword == "USER":
                ((creation,),) = self._session.run(f"SHOW CREATE USER {account}")
                statements.append("ALTER" + creation.removeprefix("CREATE"))
        return statements

    def put_back(self) -> None:
        """Give the accounts that were set aside all that they had, also after a kill."""
        stored = system.read_file(self._journal)
        if stored is None:
            return
        for statement in json.loads(stored):
            try:
                self._session.run(statement)
            except pymysql.DatabaseError as error:
                if error.args[0] not in _OBJECT_IS_GONE:
                    raise
        system.remove_file(self._journal)
