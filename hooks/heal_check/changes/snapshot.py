"""Snapshots: the working tree as a git tree, whatever is staged or committed.

`heal hash` spends most of its time starting up, so this module and those under it import little.
"""

from __future__ import annotations

import os

from heal_check import cache, runners, system
from heal_check.changes import leftovers
from heal_check.changes.blobs import Blobs
from heal_check.changes.index import PrivateIndex
from heal_check.changes.objectstore import CommittedTrees, Writer, reader
from heal_check.errors import UsageError
from heal_check.git.objects import EXECUTABLE, FILE, FOLDER, GITLINK, SYMLINK
from heal_check.git.repo import GitError, Repo
from heal_check.home import DATA_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

    from heal_check.git.objects import TreeEntry
    from heal_check.git.status import Status

    Overlay = dict[str, TreeEntry | None]

IGNORED = ".heal/ignored/"
"""Where a snapshot keeps digests: of ignored config, and of what a link leads to outside."""

_CONFIG_FILES = (".toml", ".ini", ".yaml", ".yml", ".json")
_EDITOR_FOLDERS = (".idea/", ".vscode/")


class Snapshot:
    def __init__(self) -> None:
        self.tree = ""
        self.head: str | None = None
        self.pristine = True
        """The tree is HEAD's, ignored config aside."""
        self.untracked: Overlay = {}
        """The entries of untracked files and ignored config, as they are on disk."""
        self.leftovers: list[str] = []
        """Files that earlier runs wrote, and ignored database files."""


def take(
    repo: Repo,
    watch: Sequence[str] = (),
    skip: Sequence[str] = (),
    on_edit: Callable[[], object] | None = None,
) -> Snapshot:
    """Snapshot the working tree.

    `watch` has patterns for more ignored files that count, and `skip` names files that never do.
    `on_edit` is called at the first sign that this snapshot is not the same as the last.
    """
    repo.home.prepare()
    with _lock(repo):
        try:
            return _Scan(repo, repo, Writer(repo, on_edit), watch, skip).snapshot()
        except (GitError, FileNotFoundError):
            # A file vanished while it was read, or the private index is damaged.
            system.remove_file(f"{repo.home.cache}/top/index")
            return _Scan(repo, repo, Writer(repo), watch, skip).snapshot()


def with_files(repo: Repo, taken: Snapshot, contents: Mapping[str, bytes]) -> Snapshot:
    """The snapshot that the working tree would give, if these files had this content."""
    if not contents:
        return taken
    writer = Writer(repo)
    changes: Overlay = {}
    for path, content in contents.items():
        mode = EXECUTABLE if os.access(f"{repo.root}/{path}", os.X_OK) else FILE
        changes[path] = mode, writer.write("blob", content)
    result = Snapshot()
    result.tree = writer.overlay(reader(repo), taken.tree, changes)
    result.head = taken.head
    result.pristine = False
    result.untracked = taken.untracked
    result.leftovers = taken.leftovers
    return result


def note_outputs(repo: Repo, before: Snapshot, after: Snapshot) -> None:
    """Remember the untracked files that a run wrote.

    Until someone edits them, snapshots show what was there before.
    """
    with _lock(repo):
        leftovers.remember(repo.home, before.untracked, after.untracked)


def _lock(repo: Repo) -> system.Lock:
    return system.Lock(f"{repo.home.cache}/snapshot.lock")


def _is_config(path: str) -> bool:
    from heal_check import paths

    name = path.rpartition("/")[2]
    if not (paths.is_env_file(name) or ".local." in name or name.endswith(_CONFIG_FILES)):
        return False
    from heal_check.agents import registry

    is_backup = name.endswith((".swp", "~"))
    return not is_backup and not path.startswith((*registry.FOLDERS, *_EDITOR_FOLDERS))


class _Scan:
    """One repository's part of a snapshot: the top one's, a submodule's or a nested one's."""

    def __init__(
        self,
        repo: Repo,
        top: Repo,
        writer: Writer,
        watch: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> None:
        self._repo = repo
        self._top = top
        self._writer = writer
        self._watch = watch
        self._skip = skip
        # The prefix keeps a nested repository's folder from colliding with a cache file's name.
        place = repo.root.removeprefix(top.root).replace("/", "/in-")
        self._folder = f"{top.home.cache}/top{place}"
        self._index = PrivateIndex(repo, self._folder)

    def snapshot(self) -> Snapshot:
        status = self._index.status()
        blobs = Blobs(self._repo, self._writer, self._index, self._folder, self._top.home.salt())
        changes = self._tracked(status, blobs)
        result = Snapshot()
        result.head = status.head
        result.untracked = self._untracked(status, blobs, changes)
        blobs.save()

        written = leftovers.load(self._repo.home) if self._repo is self._top else {}
        for path, entry in result.untracked.items():
            if path in written and written[path][0] == entry:
                result.leftovers.append(path)
                entry = written[path][1]
            if entry:
                changes[path] = entry
        for path in status.ignored:
            if path.endswith(DATA_FILES) and self._counts(path):
                result.leftovers.append(path)
        result.pristine = all(path.startswith(IGNORED) for path in changes)

        nested = {path.rstrip("/") for path in status.untracked if path.endswith("/")}
        for path in nested.union(self._index.gitlinks):
            if entry := self._nested(path):
                changes[path] = entry
        result.tree = self._build(status.head, {".heal": None, **changes})
        return result

    def _counts(self, path: str) -> bool:
        if path.startswith(".heal/") or path.endswith(".heal-tmp") or path in self._skip:
            return False
        *folders, _ = path.split("/")
        return not any(folder in runners.CACHES for folder in folders)

    def _tracked(self, status: Status, blobs: Blobs) -> Overlay:
        changed = {path: entry for path, entry in status.changed.items() if self._counts(path)}
        staged = {path: oid for path, (_, oid) in changed.items() if oid}
        files = [path for path, (mode, _) in changed.items() if mode != GITLINK]
        on_disk = blobs.entries(files, staged)
        changes: Overlay = dict.fromkeys(filter(self._counts, status.deleted))
        for path, (mode, oid) in changed.items():
            if oid:
                changes[path] = mode, oid
            elif path in on_disk:
                changes[path] = mode, on_disk[path][1]
            else:
                changes[path] = None
        return changes

    def _untracked(self, status: Status, blobs: Blobs, tracked: Overlay) -> Overlay:
        files = [path for path in status.untracked if not path.endswith("/") and self._counts(path)]
        found: Overlay = {**blobs.entries(files, {})}
        links = [path for path, entry in (tracked | found).items() if entry and entry[0] == SYMLINK]
        private = {*filter(_is_config, status.ignored), *self._watched()}
        private.update(filter(self._leads_outside, {*links, *self._index.symlinks}))
        for path in private:
            if self._counts(path) and not path.startswith(".git/"):
                if entry := blobs.secret(path):
                    found[IGNORED + path.replace("../", "(up)/")] = entry
        return found

    def _leads_outside(self, link: str) -> bool:
        return not os.path.realpath(f"{self._repo.root}/{link}").startswith(f"{self._top.root}/")

    def _watched(self) -> Iterator[str]:
        root = self._repo.root
        for pattern in self._watch:
            from glob import iglob  # It imports `re`, which a snapshot otherwise does without.

            relative = pattern.lstrip("/")
            for path in iglob(relative, root_dir=root, recursive=True, include_hidden=True):
                if os.path.isfile(f"{root}/{path}"):
                    yield os.path.normpath(path)

    def _nested(self, path: str) -> TreeEntry | None:
        folder = f"{self._repo.root}/{path}"
        if not os.path.exists(f"{folder}/.git"):
            return None
        try:
            nested = Repo(folder)
        except UsageError:
            return None
        if nested.root != folder or nested.common_dir == self._top.common_dir:
            return None  # Not checked out, or another worktree of this repository.
        if nested.object_format != self._top.object_format:
            # Its ids do not fit in this tree, so it goes in as a file that holds its hash.
            nested.home = self._top.home
            tree = _Scan(nested, self._top, Writer(nested)).snapshot().tree
            return FILE, self._writer.write("blob", tree.encode())
        self._writer.include(nested)
        return FOLDER, _Scan(nested, self._top, self._writer).snapshot().tree

    def _build(self, head: str | None, changes: Overlay) -> str:
        tree: str | None = cache.load(f"{self._folder}/tree", (head, changes))
        if tree is None or not os.path.exists(f"{self._top.home.objects}/{tree[:2]}/{tree[2:]}"):
            tree = self._writer.overlay(CommittedTrees(self._repo, self._top), head, changes)
            cache.save(f"{self._folder}/tree", tree, (head, changes))
        return tree
