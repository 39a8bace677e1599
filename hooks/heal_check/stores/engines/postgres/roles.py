"""Lets a `setup` that creates roles run again, though roles belong to the whole server.

A role that heal saw `setup` create gets a note in its comment. When `setup` later fails, those
roles are renamed for a second try. What that try gives to the new roles is handed to the old ones,
which then get their names back. So other databases keep their grants.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.stores.comparing.fingerprints import unequal_keys
from heal_check.stores.engines.postgres import handover
from heal_check.stores.engines.postgres.connections import Server, literal, quoted
from heal_check.stores.engines.postgres.reader import ConnectionSession, PostgresReader

_TAG = "heal-check:"
_ASIDE = "heal_aside_"
_LOCK_NUMBER = 0x4845414C  # "HEAL"


class Role(NamedTuple):
    name: str
    """The name that `setup` gave it."""
    name_while_aside: str
    is_aside: bool


class SetupRoles:
    def __init__(self, server: Server, shared: str) -> None:
        self._server = server
        self._shared = shared

    @contextmanager
    def noting(self, database: str, setup_text: str) -> Iterator[None]:
        before = self._all()
        try:
            yield
        finally:
            for name in self._all() - before:
                # Someone else may have created a role meanwhile.
                is_mentioned = re.search(rf"\b{re.escape(name)}\b", setup_text, re.IGNORECASE)
                if is_mentioned or self._is_used_in(name, database):
                    with suppress(psycopg.errors.InsufficientPrivilege):
                        self._note(name)

    def _all(self) -> set[str]:
        return {name for (name,) in self._server.run("SELECT rolname::text FROM pg_roles")}

    def _is_used_in(self, role: str, database: str) -> bool:
        query = f"""SELECT true FROM pg_shdepend
            JOIN pg_roles r ON r.oid = refobjid JOIN pg_database d ON d.oid = dbid
            WHERE rolname::text = {literal(role)} AND datname::text = {literal(database)}"""
        return bool(self._server.value(query))

    def _note(self, role: str) -> None:
        query = f"""SELECT shobj_description(oid, 'pg_authid') FROM pg_roles
            WHERE rolname::text = {literal(role)}"""
        note = _TAG + json.dumps({"name": role, "made_by_setup_of": self._shared})
        comment = "\n".join(filter(None, [self._server.value(query), note]))
        self._server.run(f"COMMENT ON ROLE {quoted(role)} IS {literal(comment)}")

    def made_by_setup(self) -> list[Role]:
        """Those that can be set aside. Renaming clears an MD5 password, which only a superuser
        can put back."""
        query = f"""SELECT oid::text, rolname::text, comment
            FROM pg_roles, shobj_description(oid, 'pg_authid') comment
            WHERE comment LIKE '%{_TAG}%' AND rolname <> current_user
            AND (NOT rolcanlogin OR current_setting('password_encryption') <> 'md5'
                OR current_setting('is_superuser')::bool)"""
        found = []
        for oid, name, comment in self._server.run(query):
            with suppress(ValueError, KeyError, TypeError):
                note = json.loads(comment.rpartition(_TAG)[2])
                aside = _ASIDE + oid
                if note["made_by_setup_of"] == self._shared and name in (note["name"], aside):
                    found.append(Role(note["name"], aside, is_aside=name == aside))
        return found

    @contextmanager
    def set_aside(self, database: str) -> Iterator[None]:
        """Surrounds a run of `setup` on a scratch database."""
        # The lock is the server's, since other checkouts use the same roles.
        self._server.run(f"SET lock_timeout = 0; SELECT pg_advisory_lock({_LOCK_NUMBER})")
        self._server.run("SET lock_timeout = '5s'")
        try:
            self._put_back(database)
            roles = self.made_by_setup()
            for role in roles:
                self._rename(role.name, role.name_while_aside)
            yield
            as_built = self._definitions(database)
            remade = self._all()
            for role in roles:
                if role.name in remade:
                    handover.give_all(self._server, database, role.name, role.name_while_aside)
        finally:
            self._put_back(database)
            self._server.run(f"SELECT pg_advisory_unlock({_LOCK_NUMBER})")
        if wrong := unequal_keys(as_built, self._definitions(database)):
            raise Unreachable(
                f"setup creates a role that exists, and heal could not hand {text.some(wrong)} to "
                "the existing one. Have the migration create the role only where it is missing."
            )

    def recover(self) -> None:
        if not any(role.is_aside for role in self.made_by_setup()):
            return
        if not self._server.value(f"SELECT pg_try_advisory_lock({_LOCK_NUMBER})"):
            return  # Whoever set them aside is still at work.
        try:
            self._put_back(None)
        except psycopg.errors.DependentObjectsStillExist as error:
            system.say(
                f"warning: a killed setup left a role renamed to {_ASIDE}..., and heal cannot give "
                f"it its name back: {text.line(str(error))}"
            )
        finally:
            self._server.run(f"SELECT pg_advisory_unlock({_LOCK_NUMBER})")

    def _put_back(self, database: str | None) -> None:
        """Drop each role that took the name of one set aside, with what it has in `database`."""
        for role in self.made_by_setup():
            if not role.is_aside:
                continue
            if database and role.name in self._all():
                handover.drop_owned(self._server, database, role.name)
            with self._server.transaction():
                self._server.run(f"DROP ROLE IF EXISTS {quoted(role.name)}")
                self._rename(role.name_while_aside, role.name)

    def _rename(self, name: str, new_name: str) -> None:
        server = self._server
        with server.transaction():
            password = None
            if server.value("SELECT current_setting('is_superuser')::bool"):
                query = f"SELECT rolpassword FROM pg_authid WHERE rolname::text = {literal(name)}"
                password = server.value(query)
            server.run(f"ALTER ROLE {quoted(name)} RENAME TO {quoted(new_name)}")
            if password:
                server.run(f"ALTER ROLE {quoted(new_name)} PASSWORD {literal(password)}")

    def _definitions(self, database: str) -> dict[str, str]:
        with self._server.open(database) as connection, connection.transaction():
            return PostgresReader(ConnectionSession(connection)).schema()
