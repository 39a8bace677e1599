"""One scratch folder, which shows one tree after another."""

import json
import os
import shutil
from collections.abc import Mapping

from heal_check import hashing, system, text
from heal_check.errors import Unreachable
from heal_check.execution.scratch import files, location, python_envs
from heal_check.execution.scratch.borrowing import Borrowed
from heal_check.execution.scratch.checkout import Checkout
from heal_check.git.repo import Repo

Overrides = Mapping[str, bytes | None]
"""Content that stands in for a tree's files, by path. None removes the file."""

_WITNESSES = os.path.join(os.path.dirname(__file__), "witnesses")
_WITNESS_FILES = ("heal_check_witness.py", "sitecustomize.py", "witness.cjs")
_MAX_NEIGHBOURS = 200
_SETTINGS = {
    # Two versions of a file can have one size and one second, and then one .pyc.
    "PYTHONDONTWRITEBYTECODE": "1",
    # The dependencies are borrowed, so a launcher must not bring them up to date.
    "UV_NO_SYNC": "1",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
}


class Scratch:
    def __init__(self, repo: Repo, run_folder: str, environment: str | None = None) -> None:
        """`environment` is the virtual environment that the tests are known to use, if any."""
        self.repo = repo
        self._top = location.claim(repo.root, run_folder)
        self.root = f"{self._top}/trees/{os.path.basename(repo.root) or 'tree'}"
        self._witness_folder = f"{self._top}/witness"
        self.differing: set[str] = set()
        """The paths in which the tree on show differs from the working tree."""
        self._is_used = False
        self._overridden: list[str] = []
        self._moves = {repo.root: self.root}
        self._environment = repo.env.get("VIRTUAL_ENV") or environment
        os.makedirs(self.root)
        snapshot = hashing.take(repo)
        self._working = snapshot.tree
        self._checkout = Checkout(repo, self.root, snapshot.tree, snapshot.head)
        self.borrowed = Borrowed(repo, self.root, self._witness_folder)
        self._install_witnesses()
        self._link_neighbours()
        self._imitate_outer_environment()

    def show(self, tree: str | None, overrides: Overrides) -> None:
        """Lay out a tree, by default the working tree, without anything that earlier runs left."""
        for path in self._overridden:
            files.remove(f"{self.root}/{path}")
        self._overridden = []
        self.differing = self._checkout.switch(tree or self._working)
        if self._is_used:
            self._remove_leftovers()
        self._is_used = True
        self._checkout.copy_unstored()
        self.borrowed.lend(self._checkout.has_alone)
        for path, content in overrides.items():
            self._override(path, content)
        self.forget_reads()

    def moved(self, value: str) -> str:
        """A path, word or variable of the working tree's, as it must be here."""
        return files.relocate(value, self._moves)

    def moved_back(self, value: str) -> str:
        for real, copy in self._moves.items():
            value = value.replace(copy, real)
        return value

    def environ(self) -> dict[str, str]:
        env = {name: self.moved(value) for name, value in self.repo.env.items()}
        if self._environment:
            # Poetry and Pipenv name an environment after the project's path, unless one is active.
            env["VIRTUAL_ENV"] = self.moved(self._environment)
        env["PYTHONPATH"] = ":".join(filter(None, (self._witness_folder, env.get("PYTHONPATH"))))
        witness = json.dumps(f"{self._witness_folder}/witness.cjs", ensure_ascii=False)
        env["NODE_OPTIONS"] = f"--require {witness} {env.get('NODE_OPTIONS', '')}".strip()
        return env | _SETTINGS

    def reads(self) -> set[str]:
        """The files that Python and Node have opened since the tree was laid out."""
        listing = system.read_file(f"{self._witness_folder}/read") or b""
        return set(filter(None, os.fsdecode(listing).split("\0")))

    def forget_reads(self) -> None:
        system.write_file(f"{self._witness_folder}/read", b"")

    def _remove_leftovers(self) -> None:
        for path in self._checkout.untracked():
            if not self.borrowed.needs(path):
                files.remove(f"{self.root}/{path}")

    def _override(self, path: str, content: bytes | None) -> None:
        target = f"{self.root}/{path}"
        if not files.is_inside(os.path.realpath(os.path.dirname(target)), self.root):
            raise Unreachable(
                f"{text.name(path)} lies behind a link that leaves the repository, so heal cannot "
                "try another version of it."
            )
        is_program = os.path.isfile(target) and os.access(target, os.X_OK)
        files.remove(target)
        if content is not None:
            system.write_file(target, content, 0o755 if is_program else 0o644)
        self._overridden.append(path)
        if content == self.repo.read(path):
            self.differing.discard(path)
        else:
            self.differing.add(path)

    def _install_witnesses(self) -> None:
        os.makedirs(self._witness_folder)
        for name in _WITNESS_FILES:
            shutil.copy(f"{_WITNESSES}/{name}", self._witness_folder)
        roots = os.fsencode(f"{self.repo.root}\0{self.root}")
        system.write_file(f"{self._witness_folder}/roots", roots)

    def _link_neighbours(self) -> None:
        """A project may depend on `../other`, or on packages that are installed one folder up."""
        parent = os.path.dirname(self.repo.root)
        names = system.list_folder(parent)
        if len(names) > _MAX_NEIGHBOURS:
            return
        for name in names:
            link = f"{os.path.dirname(self.root)}/{name}"
            if not os.path.lexists(link) and f"{parent}/{name}" != self._top:
                os.symlink(f"{parent}/{name}", link)

    def _imitate_outer_environment(self) -> None:
        real = self._environment
        if real and python_envs.is_environment(real) and not files.is_inside(real, self.repo.root):
            self._moves[real] = f"{self._top}/environment"
            python_envs.imitate(real, self._moves[real], self._witness_folder)
