"""How tests find a store: the variables that heal sets, and those that lead to other databases."""

from __future__ import annotations

import os
import re
from functools import cached_property

from heal_check.git.repo import Repo
from heal_check.stores import dsns, urls
from heal_check.stores.engine import Engine
from heal_check.stores.kinds import SQL_KINDS
from heal_check.stores.project import dotenv
from heal_check.stores.project.dotenv import Assignment

_TAKES_A_BARE_NAME = ("_NAME", "_DB", "DATABASE", "_BUCKET", "_QUEUE", "_PATH", "_FILE")
_NAMES_A_DATABASE = r"(?:^|_)(?:DB|DATABASE|DB_?NAME|DATABASE_NAME|PGDATABASE)$"
_OF_ANOTHER_KIND = r"MONGO|REDIS|VALKEY|INFLUX|CLICKHOUSE|NEO4J|COUCH|DYNAMO|ARANGO"


class Wiring:
    def __init__(self, engine: Engine, repo: Repo) -> None:
        self.engine = engine
        self.kind = urls.kind_of(engine.database.url)
        self.is_sql = self.kind in SQL_KINDS
        self.is_sql_server = self.is_sql and self.kind != "sqlite"
        self._repo = repo

    @cached_property
    def assignments(self) -> list[Assignment]:
        """What the `.env` files assign, except to variables that the config lets be."""
        allowed = self.engine.database.allow
        return [each for each in dotenv.assignments(self._repo) if each.variable not in allowed]

    @cached_property
    def _loaded(self) -> dict[str, Assignment]:
        return {each.variable: each for each in self.assignments if each.may_be_loaded}

    @cached_property
    def current(self) -> dict[str, str]:
        """The value that each variable would have for a test, if heal set none."""
        from_files = {variable: each.value for variable, each in self._loaded.items()}
        return from_files | self._repo.env

    def effective_assignments(self) -> list[Assignment]:
        """Those that neither another file nor the environment overrules."""
        return [each for each in self._loaded.values() if self.current[each.variable] == each.value]

    @cached_property
    def templates(self) -> dict[str, str]:
        """The configured variables, and every other that points at the shared store."""
        database = self.engine.database
        aliases = [
            variable
            for variable, value in self.current.items()
            if variable not in database.allow and self._is_alias(variable, value)
        ]
        return dict.fromkeys(aliases, "") | dict(database.env)

    def _is_alias(self, variable: str, value: str) -> bool:
        if self.kind == "sqlite":
            return self._is_shared_file(variable, value)
        if dsns.is_address(value):
            return self.is_shared(value)
        # A bare word could mean anything, so the variable must say that it names a database.
        return self.is_sql and self._is_for_a_name(variable) and self.is_shared(value)

    def _is_shared_file(self, variable: str, value: str) -> bool:
        if urls.kind_of(value) != "sqlite":
            return False
        folder = self._repo.root
        if variable in self._loaded and variable not in self._repo.env:
            folder = os.path.join(folder, self._loaded[variable].folder)
        return self.is_shared(value) or urls.FileUrl.parse(value, folder).path == self.engine.shared

    @staticmethod
    def _is_for_a_name(variable: str) -> bool:
        if re.search(_OF_ANOTHER_KIND, variable):
            return False
        return bool(re.search(_NAMES_A_DATABASE, variable))

    def is_shared(self, value: str) -> bool:
        engine = self.engine
        return engine.given(engine.shared) in (value, engine.locate(value))

    def neighbour_in(self, assignment: Assignment) -> str | None:
        """The database on this store's SQL server that an assignment may name."""
        if not self.is_sql_server:
            return None
        if dsns.is_address(assignment.value):
            return self.engine.locate(assignment.value)
        if self._is_for_a_name(assignment.variable):
            return assignment.value
        return None

    def is_named_in_dotenv(self, variable: str, value: str) -> bool:
        return any((each.variable, each.value) == (variable, value) for each in self.assignments)

    def values(self, name: str) -> dict[str, str]:
        """Each variable, pointed at a database, in the form and dialect that it has now."""
        return {variable: self._value(variable, name) for variable in self.templates}

    def _value(self, variable: str, name: str) -> str:
        now = self.current.get(variable, "")
        like = self.engine.database.url
        if dsns.is_address(now) and self._is_alias(variable, now):
            like = now
        url = self.engine.url(name, like)
        if template := self.templates[variable]:
            return template.replace("{name}", name).replace("{url}", url)
        if self._takes_a_bare_name(variable, now):
            return name
        return url

    def _takes_a_bare_name(self, variable: str, now: str) -> bool:
        if dsns.is_address(now):
            return False
        if variable.endswith(_TAKES_A_BARE_NAME):
            return True
        is_a_path = self.kind == "sqlite" and urls.kind_of(now) == "sqlite"
        return is_a_path or (bool(now) and self.is_shared(now))
