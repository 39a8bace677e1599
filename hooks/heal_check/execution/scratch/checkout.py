"""Writes the files of a commit or snapshot into a folder.

git does the writing, with an index of the folder's own. So filters and line endings apply as in a
checkout, and a further tree costs only its differences.
"""

import os
import shutil
from collections.abc import Iterable
from concurrent.futures import Future

from heal_check import paths, system, text
from heal_check.changes import objectstore
from heal_check.changes.snapshot import Snapshot
from heal_check.errors import Unreachable
from heal_check.execution.scratch import files
from heal_check.git.objects import FOLDER, GITLINK, Missing, Objects
from heal_check.git.repo import GitError, Repo
from heal_check.git.tree import differences

# Each of these would make git write inside the repository, or start one of the user's programs.
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
    "index.sparse=false",
)
_Changes = dict[str, tuple[str, str] | None]


class NotStored(Unreachable):
    """Some of a tree was pruned, was never fetched, or was too large to keep."""


def whole_tree(objects: Objects, tree: str) -> str:
    """The id of a tree with its submodules filled in, and without heal's own folder."""
    changes: _Changes = {".heal": None}
    if ".gitmodules" in objects.tree(tree):
        for path, commit in _submodules(objects, tree).items():
            try:
                changes[path] = (FOLDER, whole_tree(objects, commit))
            except Missing:
                continue  # It is not checked out here, so it stays an empty folder.
    return objectstore.Writer(objects.repo).overlay(objects, tree, changes)


def _submodules(objects: Objects, tree: str) -> dict[str, str]:
    listing = objects.repo.git("ls-tree", "-r", "-d", "-z", tree, env=objects.env)
    found = {}
    for row in os.fsdecode(listing).split("\0"):
        if row.startswith(GITLINK):
            details, _, path = row.partition("\t")
            found[path] = details.split()[2]
    return found


class Checkout:
    def __init__(self, repo: Repo, root: str, snapshot: Future[Snapshot]) -> None:
        """The `snapshot` of the working tree may still be in the making."""
        self._repo = repo
        self._root = root
        self._head = repo.resolve("HEAD")
        self._snapshot = snapshot
        self._working: str | None = None
        # A reader sees only those stores of objects that are there when it is made.
        system.make_folder(repo.home.objects)
        self.objects = objectstore.reader(repo)
        self._copied: set[str] = set()
        self._differing: set[str] = set()
        self._make_repository()

    def switch(self, tree: str | None) -> set[str]:
        """Lay out a tree, by default the working tree. Returns the paths in which they differ."""
        tree = tree or self._wait_for_snapshot()
        try:
            if os.path.exists(f"{self._repo.root}/.gitmodules"):
                self._wait_for_snapshot()
            whole = whole_tree(self.objects, tree)
            unstored = self._unstored(whole)
            stored = whole
            if unstored:
                writer = objectstore.Writer(self._repo)
                stored = writer.overlay(self.objects, whole, dict.fromkeys(unstored))
            self._git("read-tree", "--reset", "-u", stored)
            working = self._wait_for_snapshot()
            differing = {path for path, _, _ in differences(self.objects, working, whole)}
        except (Missing, GitError) as error:
            raise NotStored(f"{tree[:10]} cannot be laid out: {error}") from None
        if lost := sorted(unstored & differing):
            raise NotStored(f"heal does not have that version of {text.some(lost)}.")
        self._copied = unstored
        self._differing = set(differing)
        return differing

    def _wait_for_snapshot(self) -> str:
        """Returns the working tree's id. Only from then on can submodules be read."""
        if self._working is None:
            tree = self._snapshot.result().tree
            self.objects = objectstore.reader(self._repo)
            self._working = whole_tree(self.objects, tree)
        return self._working

    def has_alone(self, ignored: str) -> bool:
        """Whether the tree on show has files at a path that the working tree ignores."""
        return any(paths.is_inside(path, ignored) for path in self._differing)

    def untracked(self) -> list[str]:
        """What lies in the folder and is not in the tree. A whole folder is listed once."""
        listing = os.fsdecode(self._git("ls-files", "--others", "--directory", "-z"))
        return [path.rstrip("/") for path in listing.split("\0") if path]

    def copy_unstored(self) -> None:
        """A snapshot has only the id of a large or filtered file, so it comes from the disk."""
        for path in self._copied:
            target = f"{self._root}/{path}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            files.remove(target)
            shutil.copy(f"{self._repo.root}/{path}", target)

    def _unstored(self, tree: str) -> set[str]:
        added = {
            path: entry[1]
            for path, _, entry in differences(self.objects, self._head, tree)
            if entry and entry[0] != GITLINK
        }
        missing = self._missing(added.values())
        return {path for path, oid in added.items() if oid in missing}

    def _missing(self, oids: Iterable[str]) -> set[str]:
        request = "".join(f"{oid}\n" for oid in oids).encode()
        if not request:
            return set()
        reply = self._repo.git("cat-file", "--batch-check", env=self.objects.env, data=request)
        return {row.split()[0] for row in reply.decode().splitlines() if row.endswith(" missing")}

    def _git(self, *args: str) -> bytes:
        options = [f"--git-dir={self._repo.git_dir}", f"--work-tree={self._root}", "-C", self._root]
        for setting in (*_SETTINGS, "checkout.workers=0"):
            options += ["-c", setting]
        env = {**self.objects.env, "GIT_INDEX_FILE": f"{self._root}/.git/index"}
        return self._repo.git(*options, *args, env=env)

    def _make_repository(self) -> None:
        """Tests and build tools ask git for the top folder, the commit or the last tag.

        They get a repository of their own, which only reads the real one's objects.
        """
        repo = self._repo
        config = "[core]\nrepositoryformatversion = 0\n"
        if repo.object_format != "sha1":
            config = "[core]\nrepositoryformatversion = 1\n"
            config += f"[extensions]\nobjectformat = {repo.object_format}\n"
        tags = repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        content = {
            "HEAD": f"{self._head or 'ref: refs/heads/main'}\n".encode(),
            "config": config.encode(),
            "packed-refs": tags,
            "objects/info/alternates": os.fsencode(
                f"{repo.common_dir}/objects\n{repo.home.objects}\n"
            ),
        }
        if shallow := system.read_file(f"{repo.common_dir}/shallow"):
            content["shallow"] = shallow
        os.makedirs(f"{self._root}/.git/refs")
        for name, data in content.items():
            system.write_file(f"{self._root}/.git/{name}", data)
