"""A private copy of the index, which git may refresh and which hides no edit."""

from __future__ import annotations

import os

from heal_check import cache, system
from heal_check.git.status import Status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.git.repo import Repo

# A split index would write its shared half into .git. Hooks and monitors are not ours to start.
_OPTIONS = (
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.safecrlf=false",
)


class PrivateIndex:
    """The caller holds the snapshot lock."""

    def __init__(self, repo: Repo, folder: str) -> None:
        self._repo, self._path = repo, f"{folder}/index"
        self._env = {"GIT_INDEX_FILE": self._path, "GIT_OPTIONAL_LOCKS": "1"}
        system.remove_file(f"{self._path}.lock")
        source = f"{repo.git_dir}/index"
        try:
            stat = os.stat(source)
        except FileNotFoundError:
            self.forget()
            self.gitlinks: list[str] = []
            self.symlinks: list[str] = []
            return
        key = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        links = cache.load(f"{self._path}-links", key) if os.path.exists(self._path) else None
        if links is None:
            self.forget()
            _copy(source, self._path)
            links = self._uncover()
            cache.save(f"{self._path}-links", links, key)
        self.gitlinks, self.symlinks = links

    def forget(self) -> None:
        system.remove_file(f"{self._path}-links")
        system.remove_file(self._path)

    def status(self, lfs: str) -> Status:
        return Status(
            self._repo, ignored=True, options=(*_OPTIONS, "-c", f"lfs.storage={lfs}"), env=self._env
        )

    def staged_ids(self, paths: list[str], lfs: str) -> dict[str, str]:
        """The ids that `git add` would give. Line-ending rules depend on what the index holds, so only it can tell."""
        scratch = f"{self._path}-scratch"
        system.remove_file(f"{scratch}.lock")
        if os.path.exists(self._path):
            _copy(self._path, scratch)
        env, wanted = {"GIT_INDEX_FILE": scratch}, set(paths)
        update = (
            "-c",
            f"lfs.storage={lfs}",
            "update-index",
            "--info-only",
            "--add",
            "--replace",
            "-z",
            "--stdin",
        )
        try:
            self._repo.git(*_OPTIONS, *update, env=env, data=_joined(paths))
            rows = os.fsdecode(self._repo.git("ls-files", "-s", "-z", "--sparse", env=env)).split(
                "\0"
            )
        finally:
            system.remove_file(scratch)
        return {path: row.split()[1] for row in rows if (path := row.partition("\t")[2]) in wanted}

    def _uncover(self) -> tuple[list[str], list[str]]:
        """Clear the flags that hide edits from `git status`, and list the submodules and links."""
        listing = b"\0" + self._repo.git(
            *_OPTIONS, "ls-files", "-v", "-s", "-z", "--sparse", env=self._env
        )

        def starting(*prefixes: bytes) -> list[str]:
            rows = [
                part.partition(b"\0")[0]
                for prefix in prefixes
                for part in listing.split(b"\0" + prefix)[1:]
            ]
            return [os.fsdecode(row.partition(b"\t")[2]) for row in rows]

        present = [
            path
            for path in starting(b"S 1", b"s 1")
            if os.path.lexists(f"{self._repo.root}/{path}")
        ]
        for flag, paths in (
            ("--no-assume-unchanged", starting(b"h ", b"s 1")),
            ("--no-skip-worktree", present),
        ):
            if paths:
                self._repo.git(
                    *_OPTIONS,
                    "update-index",
                    flag,
                    "-z",
                    "--stdin",
                    env=self._env,
                    data=_joined(paths),
                )
        return starting(b"H 160000", b"h 160000"), starting(b"H 120000", b"h 120000")


def _joined(paths: list[str]) -> bytes:
    return os.fsencode("\0".join(paths) + "\0")


def _copy(source: str, target: str) -> None:
    """git compares file times with the index's own to catch same-second edits, so the copy keeps its time."""
    with open(source, "rb") as file:
        stat = os.fstat(file.fileno())
        system.write_file(target, file.read())
    os.utime(target, ns=(stat.st_atime_ns, stat.st_mtime_ns))
