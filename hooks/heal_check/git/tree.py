"""One reader for a commit, a snapshot, the index and the working tree."""

from __future__ import annotations

import os

from heal_check.git.objects import FOLDER, GITLINK, MAX_BLOB, Missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from heal_check.git.objects import Entries, Objects

ON_DISK = "disk"


class Tree:
    """A commit or tree object (or nothing), under an overlay of paths to a blob id, ON_DISK, or None if deleted."""

    def __init__(
        self, objects: Objects, root: str | None, overlay: dict[str, str | None] | None = None
    ) -> None:
        self.objects, self.root, self.overlay = objects, root, overlay or {}
        self._files: dict[str, str] | None = None

    @classmethod
    def index(cls, objects: Objects, head: str | None, index_file: str | None = None) -> Tree:
        """What is staged. During `git commit -a` or `git commit PATH`, git names a temporary index file."""
        repo = objects.repo
        base = head or repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()
        env = {"GIT_INDEX_FILE": index_file} if index_file else {}
        output = repo.git(
            "diff-index",
            "--cached",
            "--raw",
            "-z",
            "--no-renames",
            "--ita-invisible-in-index",
            base,
            env=env,
        )
        fields = os.fsdecode(output).split("\0")
        overlay: dict[str, str | None] = {}
        for change, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, oid, status = change.split()
            overlay[path] = ON_DISK if status == "U" else oid if mode.startswith("100") else None
        return cls(objects, head, overlay)

    @classmethod
    def working(cls, objects: Objects) -> Tree:
        from heal_check.git.status import Status

        status = Status(objects.repo)
        overlay: dict[str, str | None] = dict.fromkeys(status.deleted)
        for path, (mode, oid) in status.changed.items():
            overlay[path] = (oid or ON_DISK) if mode.startswith("100") else None
        overlay.update(
            (path, ON_DISK)
            for path in status.untracked
            if os.path.isfile(f"{objects.repo.root}/{path}")
        )
        return cls(objects, status.head, overlay)

    def blob(self, path: str) -> str | None:
        """The id of the file at a path, ON_DISK, or None. Links are not files."""
        if path in self.overlay:
            return self.overlay[path]
        folder, _, name = path.rpartition("/")
        mode, oid = self._entries(folder).get(name, ("", ""))
        return oid if mode.startswith("100") else None

    def read(self, path: str) -> bytes | None:
        """A file's content, or None. Raises Missing for one that is too large."""
        oid = self.blob(path)
        if oid != ON_DISK:
            return None if oid is None else self.objects.read(oid)[1]
        try:
            with open(f"{self.objects.repo.root}/{path}", "rb") as file:
                data = file.read(MAX_BLOB + 1)
        except (FileNotFoundError, IsADirectoryError):
            return None
        if len(data) > MAX_BLOB:
            raise Missing(f"{path} is larger than 4 MiB")
        return data

    def folder(self, path: str) -> list[str]:
        """The paths of the files directly in a folder."""
        prefix = f"{path}/" if path else ""
        names = {prefix + name for name in self._entries(path)}
        names.update(other for other in self.overlay if other.rpartition("/")[0] == path)
        return sorted(name for name in names if self.blob(name))

    def files(self) -> dict[str, str]:
        """Every file, with its blob id or ON_DISK."""
        if self._files is None:
            found: dict[str, str | None] = {}
            if self.root:
                listing = self.objects.repo.git(
                    "ls-tree", "-r", "-z", self.root, env=self.objects.env
                )
                for row in os.fsdecode(listing).split("\0"):
                    if row.startswith("100"):
                        details, _, path = row.partition("\t")
                        found[path] = details[12:]
            self._files = {path: oid for path, oid in (found | self.overlay).items() if oid}
        return self._files

    def changes(self, other: Tree) -> list[str]:
        """The files that may differ from another tree's."""
        paths = {path for path, _, _ in differences(other.objects, self.root, other.root)}
        paths.update(self.overlay, other.overlay)
        return sorted(
            path
            for path in paths
            if self.blob(path) != other.blob(path) or self.blob(path) == ON_DISK
        )

    def _entries(self, folder: str) -> Entries:
        entries = self.objects.tree(self.root) if self.root else {}
        for name in folder.split("/") if folder else ():
            mode, oid = entries.get(name, ("", ""))
            entries = self.objects.tree(oid) if mode == FOLDER else {}
        return entries


def differences(
    objects: Objects, old: str | None, new: str | None
) -> Iterator[tuple[str, tuple[str, str] | None, tuple[str, str] | None]]:
    """Each path that differs between two trees, with both entries. Equal folders are never opened."""
    pending = [("", old, new)]
    while pending:
        prefix, old, new = pending.pop()
        if old == new:
            continue
        before, after = objects.tree(old) if old else {}, objects.tree(new) if new else {}
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            sides = before.get(name), after.get(name)
            modes = {side[0] for side in sides if side}
            # A snapshot holds a submodule as a folder, where a commit holds a link to the submodule's commit.
            opened = {FOLDER, GITLINK} if modes == {FOLDER, GITLINK} else {FOLDER}
            folders = [side[1] if side and side[0] in opened else None for side in sides]
            leaves = [side if side and side[0] not in opened else None for side in sides]
            pending.append((f"{prefix}{name}/", folders[0], folders[1]))
            if any(leaves):
                yield prefix + name, leaves[0], leaves[1]
