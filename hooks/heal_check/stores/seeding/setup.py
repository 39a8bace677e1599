"""Runs the user's `setup` on one database, and sees to it that no other is harmed."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from glob import glob
from typing import NamedTuple

from heal_check import system, text
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.stores import messages
from heal_check.stores.guarding.hazards import Hazards, files_named_in
from heal_check.stores.guarding.neighbours import Neighbours
from heal_check.stores.guarding.stand_ins import StandIns
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.progress import step
from heal_check.stores.seeding.shell import CommandFailed, run_shell

_TEXT_READ_PER_INPUT = 1 << 16
_CREATES_ROLE = r"(?i)\bCREATE\s+(?:ROLE|USER)\b(?!\s+(?:IF|MAPPING)\b)"
# turbo drops the variables that its config does not list. It and nx would also replay an earlier
# run from their caches, in place of filling this database.
_FOR_TASK_RUNNERS = {"TURBO_ENV_MODE": "loose", "TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}


class Checkout(NamedTuple):
    """A folder that holds a tree of the project, and the environment for commands there."""

    root: str
    environ: Mapping[str, str]


class Setup:
    """The caller holds the store's lock."""

    def __init__(self, wiring: Wiring, repo: Repo, checkout: Checkout) -> None:
        self._wiring = wiring
        self._engine = wiring.engine
        self._database = wiring.engine.database
        self._repo = repo
        self._checkout = checkout

    def digest(self) -> str:
        """Changes when the command or one of its inputs does. Seeds are stored under it."""
        from hashlib import file_digest  # Slow to import, and a refusal is timed.

        parts = [self._database.setup]
        for path in self._input_files():
            with open(f"{self._checkout.root}/{path}", "rb") as file:
                parts += [path, file_digest(file, "sha256").hexdigest()]
        return text.digest(*parts)

    def _input_files(self) -> list[str]:
        root = self._checkout.root
        found = []
        for pattern in self._database.inputs:
            if os.path.isdir(f"{root}/{pattern}"):
                pattern += "/**"
            for path in sorted(glob(pattern, root_dir=root, recursive=True)):
                if "__pycache__" not in path and os.path.isfile(f"{root}/{path}"):
                    found.append(path)
        return found

    def _source(self) -> str:
        """The command, with the text of the files that it names and of its inputs."""
        parts = [self._database.setup]
        root = self._checkout.root
        for path in [*files_named_in(self._database.setup, root), *self._input_files()]:
            with open(f"{root}/{path}", "rb") as file:
                parts.append(text.decode(file.read(_TEXT_READ_PER_INPUT)))
        return "\n".join(parts)

    def build(self) -> str:
        """Make a scratch database and fill it. Returns its name."""
        engine = self._engine
        self._refuse_hazards()
        source = self._source()
        name = engine.new_name("seed")
        try:
            self._build(name, engine.noting_setup(name, source))
        except CommandFailed as error:
            if engine.has_server_objects_from_setup():
                name = engine.new_name("seed")
                self._build(name, engine.making_way_for_setup(name, source))
            elif re.search(_CREATES_ROLE, source):
                raise CommandFailed(f"{error}\n{messages.ROLES_OUTLAST_DATABASES}") from None
            else:
                raise
        return name

    def _build(self, name: str, surroundings: AbstractContextManager[None]) -> None:
        engine = self._engine
        engine.create(name, {"role": "unfinished"})
        try:
            if self._database.setup:
                with surroundings, engine.borrow(name) as target:
                    self.run(target)
        except BaseException:
            engine.drop(name)
            raise

    def _refuse_hazards(self) -> None:
        if not self._database.setup:
            return
        hazards = Hazards(self._wiring, self._repo, self._checkout.root)
        hazard = hazards.for_setup(self._database.setup)
        if hazard:
            raise UsageError(messages.setup_not_run(self._database.name, hazard))

    def run(self, name: str) -> None:
        """Run the command on an empty database of heal's."""
        engine = self._engine
        database = self._database
        empty = engine.fingerprint(name)
        stand_ins = StandIns(self._repo, [self._wiring], f"{engine.folder}/stand-ins", run=None)
        neighbours = Neighbours(self._wiring, self._repo, run=None)
        with stand_ins:
            neighbours.watch(but=[name])
            environ = {
                **self._checkout.environ,
                **_FOR_TASK_RUNNERS,
                **stand_ins.variables,
                **self._wiring.values(name),
            }
            what = f"the setup of {database.name}"
            try:
                with step(f"running {what}"):
                    run_shell(database.setup, self._checkout.root, environ, what)
            except CommandFailed as error:
                raise CommandFailed(
                    "\n".join([str(error), *stand_ins.hints(failed=True)])
                ) from None
            finally:
                neighbours.report()
            hints = stand_ins.hints()
        if self._wiring.is_sql and engine.fingerprint(name).content() == empty.content():
            raise UsageError(" ".join([messages.setup_went_elsewhere(database), *hints]))
        for hint in hints:
            system.say(f"warning: {hint}")
