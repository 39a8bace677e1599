"""One reader for a commit, a snapshot, the index and the working tree."""

from __future__ import annotations

import os

from heal_check.git.objects import FOLDER, GITLINK, MAX_BLOB, Missing, is_file
from heal_check.git.status import Status

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal check`.
if TYPE_CHECKING:
    from collections.abc import Iterator

    from heal_check.git.objects import Entries, Objects, TreeEntry

ON_DISK = "disk"


class Tree:
    """A commit or tree object, or nothing, with an overlay on top.

    The overlay maps a path to a blob id, to ON_DISK, or to None if the file is deleted.
    """

    def __init__(
        self, objects: Objects, root: str | None, overlay: dict[str, str | None] | None = None
    ) -> None:
        self.objects = objects
        self.root = root
        self.overlay = overlay or {}
        self._files: dict[str, str] | None = None

    @classmethod
    def index(cls, objects: Objects, head: str | None, index_file: str | None = None) -> Tree:
        """What is staged. During `git commit -a`, git names a temporary index file."""
        repo = objects.repo
        base = head or repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()
        env = {"GIT_INDEX_FILE": index_file} if index_file else {}
        options = ["--cached", "--raw", "-z", "--no-renames", "--ita-invisible-in-index"]
        fields = os.fsdecode(repo.git("diff-index", *options, base, env=env)).split("\0")
        overlay: dict[str, str | None] = {}
        for change, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, oid, status = change.split()
            if status == "U":  # A conflict has no staged content.
                overlay[path] = ON_DISK
            elif is_file(mode):
                overlay[path] = oid
            else:
                overlay[path] = None
        return cls(objects, head, overlay)

    @classmethod
    def working(cls, objects: Objects) -> Tree:
        status = Status(objects.repo)
        overlay: dict[str, str | None] = dict.fromkeys(status.deleted)
        for path, (mode, oid) in status.changed.items():
            if is_file(mode):
                overlay[path] = oid or ON_DISK
            else:
                overlay[path] = None
        for path in status.untracked:
            if os.path.isfile(f"{objects.repo.root}/{path}"):
                overlay[path] = ON_DISK
        return cls(objects, status.head, overlay)

    def blob(self, path: str) -> str | None:
        """The id of the file at a path, ON_DISK, or None. Links are not files."""
        if path in self.overlay:
            return self.overlay[path]
        folder, _, name = path.rpartition("/")
        mode, oid = self._entries(folder).get(name, ("", ""))
        return oid if is_file(mode) else None

    def read(self, path: str) -> bytes | None:
        """A file's content, or None. Raises Missing for one that is too large."""
        oid = self.blob(path)
        if oid is None:
            return None
        if oid != ON_DISK:
            return self.objects.read(oid)[1]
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
            found = self._committed_files() | self.overlay
            self._files = {path: oid for path, oid in found.items() if oid}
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

    def _committed_files(self) -> dict[str, str]:
        if not self.root:
            return {}
        listing = self.objects.repo.git("ls-tree", "-r", "-z", self.root, env=self.objects.env)
        found = {}
        for row in os.fsdecode(listing).split("\0"):
            if is_file(row):  # A row starts with the mode.
                details, _, path = row.partition("\t")
                found[path] = details.rpartition(" ")[2]
        return found

    def _entries(self, folder: str) -> Entries:
        entries = _open(self.objects, self.root)
        if not folder:
            return entries
        for name in folder.split("/"):
            mode, oid = entries.get(name, ("", ""))
            if mode != FOLDER:
                return {}
            entries = self.objects.tree(oid)
        return entries


def differences(
    objects: Objects, old: str | None, new: str | None
) -> Iterator[tuple[str, TreeEntry | None, TreeEntry | None]]:
    """Each path that differs between two trees, with both entries. Equal folders stay unopened."""
    pending = [("", old, new)]
    while pending:
        prefix, old, new = pending.pop()
        if old == new:
            continue
        before = _open(objects, old)
        after = _open(objects, new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            old_folder, old_leaf = _split(before.get(name), after.get(name))
            new_folder, new_leaf = _split(after.get(name), before.get(name))
            pending.append((f"{prefix}{name}/", old_folder, new_folder))
            if old_leaf or new_leaf:
                yield prefix + name, old_leaf, new_leaf


def _open(objects: Objects, tree: str | None) -> Entries:
    return objects.tree(tree) if tree else {}


def _split(
    entry: TreeEntry | None, other_side: TreeEntry | None
) -> tuple[str | None, TreeEntry | None]:
    """An entry as a folder to look into, or else as a leaf."""
    if entry is None:
        return None, None
    mode, oid = entry
    # A snapshot holds a submodule as a folder, where a commit holds a link to its commit.
    is_submodule = mode == GITLINK and other_side is not None and other_side[0] == FOLDER
    if mode == FOLDER or is_submodule:
        return oid, None
    return None, entry
