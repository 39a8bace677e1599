"""One scratch folder, which shows one tree after another."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from heal_check import hashing, languages, paths, system, text
from heal_check.errors import Unreachable
from heal_check.execution.scratch import files, location
from heal_check.execution.scratch.checkout import Checkout
from heal_check.execution.scratch.ignored_files import IgnoredFiles
from heal_check.git.repo import Repo
from heal_check.languages.toolchain import Folders
from heal_check.runners.protocol import assignments

Overrides = Mapping[str, bytes | None]
"""Content that stands in for a tree's files, by path. None removes the file."""

_MAX_NEIGHBOURS = 200


class Scratch:
    def __init__(
        self,
        repo: Repo,
        run_folder: str,
        sites: Sequence[str] = (),
        written_since: float | None = None,
    ) -> None:
        """`sites` are the folders of packages that the tests are known to use.

        The tests may write to the ignored files that have changed since `written_since`.
        """
        self.repo = repo
        self._top = location.claim(repo.root, run_folder)
        self.root = f"{self._top}/trees/{os.path.basename(repo.root) or 'tree'}"
        self.folders = Folders(repo.root, self.root, f"{self._top}/witness")
        self.differing: set[str] = set()
        """The paths in which the tree on show differs from the working tree."""
        self._is_used = False
        self._overridden: list[str] = []
        self._moves = {repo.root: self.root}
        self._toolchains = languages.toolchains()
        self._activated: dict[str, str] = {}
        """Variables that name the installations which the tests use."""
        os.makedirs(self.root)
        # Each of these looks at every file of the working tree, while git writes the first tree.
        threads = ThreadPoolExecutor(2)
        snapshot = threads.submit(hashing.take, repo)
        self._ignored = threads.submit(
            IgnoredFiles, repo, self.folders, self._toolchains, written_since
        )
        threads.shutdown(wait=False)
        self._checkout = Checkout(repo, self.root, snapshot)
        self._install_witnesses()
        self._link_neighbours()
        self._activate_installations(sites)

    @property
    def ignored(self) -> IgnoredFiles:
        return self._ignored.result()

    def show(self, tree: str | None, overrides: Overrides) -> None:
        """Lay out a tree, by default the working tree, without anything that earlier runs left."""
        for path in self._overridden:
            files.remove(f"{self.root}/{path}")
        self._overridden = []
        self.differing = self._checkout.switch(tree)
        if self._is_used:
            self._remove_leftovers()
        self._is_used = True
        self._checkout.copy_unstored()
        self.ignored.lend(self._checkout.has_alone)
        for path, content in overrides.items():
            self._override(path, content)
        self.forget_reads()

    def moved(self, value: str) -> str:
        """A path, word or variable of the working tree's, as it must be here."""
        return paths.relocate(value, self._moves)

    def moved_back(self, value: str) -> str:
        for real, copy in self._moves.items():
            value = value.replace(copy, real)
        return value

    def environ(self) -> dict[str, str]:
        given = self.repo.env | self._activated
        return self._for_the_tools({name: self.moved(value) for name, value in given.items()})

    def command(self, words: Sequence[str]) -> list[str]:
        """The words as they must be here. A variable that they set must not lose a witness."""
        moved = [self.moved(word) for word in words]
        for place, name, value in assignments(moved):
            moved[place] = f"{name}={self._for_the_tools({name: value})[name]}"
        return moved

    def reads(self) -> set[str]:
        """The files that the witnesses have seen opened since the tree was laid out."""
        listing = system.read_file(f"{self.folders.witnesses}/read") or b""
        return set(filter(None, os.fsdecode(listing).split("\0")))

    def forget_reads(self) -> None:
        system.write_file(f"{self.folders.witnesses}/read", b"")

    def _for_the_tools(self, env: dict[str, str]) -> dict[str, str]:
        for toolchain in self._toolchains:
            env |= toolchain.variables(env, self.folders)
        return env

    def _remove_leftovers(self) -> None:
        for path in self._checkout.untracked():
            leftover = f"{self.root}/{path}"
            is_cache = any(toolchain.is_build_cache(leftover) for toolchain in self._toolchains)
            if not is_cache and not self.ignored.needs(path):
                files.remove(leftover)

    def _override(self, path: str, content: bytes | None) -> None:
        target = f"{self.root}/{path}"
        if not paths.is_inside(os.path.realpath(os.path.dirname(target)), self.root):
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
        os.makedirs(self.folders.witnesses)
        for toolchain in self._toolchains:
            toolchain.install_witness(self.folders)
        roots = os.fsencode(f"{self.repo.root}\0{self.root}")
        system.write_file(f"{self.folders.witnesses}/roots", roots)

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

    def _activate_installations(self, sites: Sequence[str]) -> None:
        """One that lies outside the repository is no ignored file, so its stand-in is made here."""
        for toolchain in self._toolchains:
            active = toolchain.active_installation(self.repo.env, sites)
            if active is None:
                continue
            variable, real = active
            self._activated[variable] = real
            if not paths.is_inside(real, self.repo.root):
                self._moves[real] = f"{self._top}/{variable.lower()}"
                toolchain.imitate(real, self._moves[real], self.folders)
