"""A private copy of the index, which git may refresh and which hides no edit."""

from __future__ import annotations

import os

from heal_check import cache, system
from heal_check.git.status import Status

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from heal_check.git.repo import Repo

# A split index would write its shared half into .git, and hooks are not ours to start.
_SETTINGS = ("core.splitIndex=false", "core.hooksPath=/dev/null", "core.safecrlf=false")
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]


class PrivateIndex:
    """The caller holds the snapshot lock."""

    def __init__(self, repo: Repo, folder: str) -> None:
        self._repo = repo
        self._path = f"{folder}/index"
        self._links = f"{folder}/index-links"
        self._env = {"GIT_INDEX_FILE": self._path, "GIT_OPTIONAL_LOCKS": "1"}
        self.lfs_option = f"lfs.storage={folder}/lfs"
        """Keeps the LFS filter from writing to .git."""
        system.remove_file(f"{self._path}.lock")
        self.gitlinks, self.symlinks = self._follow(f"{repo.git_dir}/index")

    def status(self) -> Status:
        options = [*_OPTIONS, "-c", self.lfs_option]
        return Status(self._repo, ignored=True, options=options, env=self._env)

    def staged_ids(self, paths: list[str]) -> dict[str, str]:
        """The ids that `git add` would give.

        The rules for line endings depend on what the index holds, so only an index can tell.
        """
        scratch = f"{self._path}-scratch"
        system.remove_file(f"{scratch}.lock")
        if os.path.exists(self._path):
            _copy(self._path, scratch)
        env = {"GIT_INDEX_FILE": scratch}
        try:
            self._update(["--info-only", "--add", "--replace"], paths, env)
            listing = self._repo.git("ls-files", "-s", "-z", "--sparse", env=env)
        finally:
            system.remove_file(scratch)
        wanted = set(paths)
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0"))
        return {path: details.split()[1] for details, _, path in rows if path in wanted}

    def _follow(self, source: str) -> tuple[list[str], list[str]]:
        """Copy the real index if it has changed. Returns its submodules and its links."""
        try:
            key = system.file_stamp(os.stat(source))
        except FileNotFoundError:
            self._forget()
            return [], []
        links: tuple[list[str], list[str]] | None = cache.load(self._links, key)
        if links is None or not os.path.exists(self._path):
            self._forget()
            _copy(source, self._path)
            links = self._uncover()
            cache.save(self._links, links, key)
        return links

    def _forget(self) -> None:
        system.remove_file(self._links)
        system.remove_file(self._path)

    def _uncover(self) -> tuple[list[str], list[str]]:
        """Clear the flags that hide edits from `git status`, and list the submodules and links."""
        # Each row starts with a tag and a mode. The tag is S for skip-worktree and otherwise H,
        # in lower case for assume-unchanged.
        query = ["ls-files", "-v", "-s", "-z", "--sparse"]
        listing = b"\0" + self._repo.git(*_OPTIONS, *query, env=self._env)
        assumed = _paths(listing, b"h ", b"s 1")
        if assumed:
            self._update(["--no-assume-unchanged"], assumed, self._env)
        skipped = _paths(listing, b"S 1", b"s 1")
        present = [path for path in skipped if os.path.lexists(f"{self._repo.root}/{path}")]
        if present:
            self._update(["--no-skip-worktree"], present, self._env)
        return _paths(listing, b"H 160000", b"h 160000"), _paths(listing, b"H 120000", b"h 120000")

    def _update(self, flags: list[str], paths: list[str], env: dict[str, str]) -> None:
        command = [*_OPTIONS, "-c", self.lfs_option, "update-index", *flags, "-z", "--stdin"]
        self._repo.git(*command, env=env, data=os.fsencode("\0".join(paths) + "\0"))


def _paths(listing: bytes, *starts: bytes) -> list[str]:
    """The paths of the rows that start in one of these ways, found without parsing every row."""
    paths = []
    for start in starts:
        for rest in listing.split(b"\0" + start)[1:]:
            row = rest.partition(b"\0")[0]
            paths.append(os.fsdecode(row.partition(b"\t")[2]))
    return paths


def _copy(source: str, target: str) -> None:
    """The copy keeps the index's time, by which git catches an edit made in the same second."""
    with open(source, "rb") as file:
        status = os.fstat(file.fileno())
        system.write_file(target, file.read())
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
