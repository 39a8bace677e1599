"""The seed: what `setup` makes of an empty scratch database. It is rebuilt when its inputs change."""

import os
import time
from glob import glob
from typing import NamedTuple

from heal_check import cache, text
from heal_check.errors import Unreachable, UsageError
from heal_check.git.repo import Repo
from heal_check.stores import fingerprints
from heal_check.stores.engine import Engine
from heal_check.stores.progress import step
from heal_check.stores.wiring import Wiring

_KEEP = 3
"""Worktrees and branches differ in their migrations, so a few seeds are kept."""


class Seed(NamedTuple):
    name: str
    survey: fingerprints.Survey


def fresh_tag(role: str) -> str:
    """Never reused, so that whatever a kill left half made is not in the way."""
    return role[0] + os.urandom(4).hex()


class Seeds:
    """The caller holds the store's lock."""

    def __init__(self, engine: Engine, repo: Repo, wiring: Wiring) -> None:
        self._engine, self._repo, self._wiring, self._database = (
            engine,
            repo,
            wiring,
            engine.database,
        )

    def current(self) -> Seed:
        engine, inputs = self._engine, self._inputs()
        seeds = {
            name: marker
            for name in engine.names()
            if (marker := engine.marker(name) or {}).get("role") == "seed"
        }
        name = next((name for name, marker in seeds.items() if marker["inputs"] == inputs), None)
        if name is None:
            name = self._build()
            engine.seal(name)
            engine.mark(name, {"role": "seed", "inputs": inputs, "built": time.time()})
            pending = (
                (engine.marker(engine.shared) or {}).get("pending")
                if engine.exists(engine.shared)
                else None
            )
            for old in sorted(seeds.keys() - {pending}, key=lambda old: -seeds[old]["built"])[
                _KEEP - 1 :
            ]:
                engine.drop(old)
        known = cache.load(self._cache(name, "survey"), self._database.ignore)
        if known is None:
            with step(f"reading the seed of {self._database.name}"), engine.read(name) as reader:
                known = fingerprints.take(reader, self._database.ignore)
            cache.save(self._cache(name, "survey"), known, self._database.ignore)
        return Seed(name, known)

    def masks(self, seed: Seed) -> fingerprints.Masks:
        """Found by running `setup` a second time, so only when a database that is no copy of the seed differs
        from it.
        """
        masks: fingerprints.Masks | None = cache.load(self._cache(seed.name, "masks"))
        if masks is None and self._database.setup and self._engine.can_clone:
            built, twin = (self._engine.marker(seed.name) or {})["built"], self._build()
            days = [
                time.strftime("%Y-%m-%d", convert(built))
                for convert in (time.gmtime, time.localtime)
            ]
            with self._engine.read(seed.name) as first, self._engine.read(twin) as second:
                masks = fingerprints.volatile_columns(first, second, days)
            self._engine.drop(twin)
            cache.save(self._cache(seed.name, "masks"), masks)
        return masks or {}

    def fingerprint(self, name: str) -> object:
        if not self._engine.exists(name):
            return None
        with self._engine.read(name) as reader:
            return fingerprints.content(fingerprints.take(reader, self._database.ignore))

    def _cache(self, seed: str, kind: str) -> str:
        return f"{self._engine.folder}/{text.digest(seed)}.{kind}"

    def _inputs(self) -> str:
        root, parts = self._repo.root, [self._database.setup]
        for pattern in self._database.inputs:
            pattern += "/**" * os.path.isdir(f"{root}/{pattern}")
            for path in sorted(glob(pattern, root_dir=root, recursive=True)):
                if "__pycache__" not in path and os.path.isfile(f"{root}/{path}"):
                    from hashlib import file_digest

                    with open(f"{root}/{path}", "rb") as file:
                        parts += path, file_digest(file, "sha256").hexdigest()
        return text.digest(*parts)

    def _build(self) -> str:
        engine, database = self._engine, self._database
        if hazard := next(self._wiring.hazards(database.setup), None) if database.setup else None:
            raise UsageError(
                f"heal did not run the setup of {database.name}, which could damage another database: {hazard}."
            )
        name = engine.scratch(fresh_tag("seed"))
        engine.create(name, {"role": "unfinished"})
        try:
            if database.setup:
                with step(f"running the setup of {database.name}"):
                    self._run_setup(name)
        except BaseException:
            engine.drop(name)
            raise
        return name

    def _run_setup(self, name: str) -> None:
        from heal_check.stores.command import run_shell

        engine, database = self._engine, self._database
        if not engine.can_clone:
            with engine.borrow(name) as target:
                run_shell(
                    database.setup,
                    self._repo,
                    self._wiring.values(target),
                    f"the setup of {database.name}",
                )
            return
        watched = dict.fromkeys((engine.shared, engine.given(engine.shared)))
        before, empty = (
            {other: self.fingerprint(other) for other in watched},
            self.fingerprint(name),
        )
        advice = (
            f"Make it use {' and '.join(dict(database.env))}, and list every other way to it in "
            f"databases.{database.name}.env."
        )
        try:
            run_shell(
                database.setup,
                self._repo,
                self._wiring.values(name),
                f"the setup of {database.name}",
            )
        finally:
            if changed := [other for other in watched if self.fingerprint(other) != before[other]]:
                which = (
                    f"shared database {engine.shown()}"
                    if engine.shared in changed
                    else f"database {changed[0]}"
                )
                raise Unreachable(f"the {which} changed while setup ran on a scratch one. {advice}")
        if self.fingerprint(name) == empty and engine.noun == "row":
            raise UsageError(
                f"the setup of {database.name} left its scratch database empty, so it went elsewhere. {advice}"
            )
