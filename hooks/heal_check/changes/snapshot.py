"""Snapshots: the working tree as a git tree, whatever is staged or committed.

`heal hash` spends most of its time starting up, so this module and those under it import very little.
"""

from __future__ import annotations

import os

from heal_check import cache, system
from heal_check.changes.blobs import Blobs
from heal_check.changes.index import PrivateIndex
from heal_check.changes.objectstore import Writer, reader
from heal_check.errors import UsageError
from heal_check.git.objects import FOLDER, GITLINK, SYMLINK
from heal_check.git.repo import GitError, Repo
from heal_check.home import DATA_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heal_check.git.status import Status

    Overlay = dict[str, tuple[str, str] | None]

IGNORED = ".heal/ignored/"
"""Where a snapshot keeps the digests of ignored config, and of what lies behind links that leave the repository."""

_CONFIG_FILES = (".toml", ".ini", ".yaml", ".yml", ".json")
_SOURCE_FILES = (
    *(".py", ".go", ".rs", ".java", ".c", ".rb", ".sh"),
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
)
_BUILD_FOLDERS = {
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "node_modules",
    "out",
    "target",
    "tmp",
    ".cache",
}
_AGENT_FOLDERS = (".claude/", ".cursor/", ".codex/", ".gemini/", ".idea/", ".vscode/")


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


def take(repo: Repo, watch: Sequence[str] = (), skip: Sequence[str] = ()) -> Snapshot:
    """Snapshot the working tree. `watch` names more ignored files that count, and `skip` files that never do."""
    repo.home.prepare()
    with system.Lock(f"{repo.home.cache}/snapshot.lock"):
        try:
            return _Scan(repo, repo, Writer(repo), watch, skip).snapshot()
        except (GitError, FileNotFoundError):
            # A file vanished while it was read, or the private index is damaged.
            system.remove_file(f"{repo.home.cache}/top/index")
            return _Scan(repo, repo, Writer(repo), watch, skip).snapshot()


def note_outputs(repo: Repo, before: Snapshot, after: Snapshot) -> None:
    """Remember the untracked files that a run wrote. Until someone edits them, snapshots show what was there before."""
    with system.Lock(f"{repo.home.cache}/snapshot.lock"):
        known = _outputs(repo)
        outputs = {}
        for path, entry in after.untracked.items():
            earlier = before.untracked.get(path)
            written, hidden = known.get(path, (None, None))
            if written == entry:
                outputs[path] = written, hidden
            elif entry != earlier and _may_be_output(path):
                outputs[path] = entry, hidden if written == earlier else earlier
        if outputs != known:
            cache.save(f"{repo.home.cache}/outputs", outputs)


def _outputs(repo: Repo) -> dict[str, tuple[tuple[str, str] | None, tuple[str, str] | None]]:
    return cache.load(f"{repo.home.cache}/outputs") or {}


def _may_be_output(path: str) -> bool:
    """Source and `.env` files that change during a run were more likely edited beside it than written by it."""
    *folders, name = path.split("/")
    return not (
        name.endswith(_SOURCE_FILES) or name.startswith(".env")
    ) or not _BUILD_FOLDERS.isdisjoint(folders)


def _is_config(path: str) -> bool:
    name = path.rpartition("/")[2]
    wanted = name.startswith(".env") or ".local." in name or name.endswith(_CONFIG_FILES)
    return (
        bool(name)
        and wanted
        and not path.startswith(_AGENT_FOLDERS)
        and not name.endswith((".swp", "~"))
    )


class _Scan:
    """One repository's part of a snapshot: the top one's, a submodule's or a nested one's."""

    def __init__(
        self, repo: Repo, top: Repo, writer: Writer, watch: Sequence[str], skip: Sequence[str]
    ) -> None:
        self._repo, self._top, self._writer, self._watch, self._skip = (
            repo,
            top,
            writer,
            watch,
            skip,
        )
        self._folder = f"{top.home.cache}/top" + repo.root.removeprefix(top.root).replace(
            "/", "/in-"
        )
        self._index = PrivateIndex(repo, self._folder)

    def snapshot(self) -> Snapshot:
        status = self._index.status(f"{self._folder}/lfs")
        blobs = Blobs(self._repo, self._writer, self._index, self._folder, self._top.home.salt())
        result = Snapshot()
        result.head = status.head
        changes = self._tracked(status, blobs)
        result.untracked.update(
            blobs.entries((p for p in status.untracked if p[-1] != "/" and self._counts(p)), {})
        )
        links = [
            path
            for path, entry in (changes | result.untracked).items()
            if entry and entry[0] == SYMLINK
        ]
        for path in self._secrets(status, {*links, *self._index.symlinks}):
            if entry := blobs.secret(path):
                result.untracked[IGNORED + path.replace("../", "(up)/")] = entry
        blobs.save()
        outputs = _outputs(self._repo) if self._repo is self._top else {}
        for path, entry in result.untracked.items():
            if path in outputs and outputs[path][0] == entry:
                result.leftovers.append(path)
                entry = outputs[path][1]
            if entry:
                changes[path] = entry
        result.leftovers += (
            path for path in status.ignored if path.endswith(DATA_FILES) and self._counts(path)
        )
        result.pristine = all(path.startswith(IGNORED) for path in changes)
        for path in {
            *self._index.gitlinks,
            *(path[:-1] for path in status.untracked if path[-1] == "/"),
        }:
            if entry := self._nested(path):
                changes[path] = entry
        result.tree = self._build(status.head, {".heal": None, **changes})
        return result

    def _counts(self, path: str) -> bool:
        is_cache = "__pycache__/" in path or ".pytest_cache/" in path or path.endswith(".heal-tmp")
        return not (is_cache or path.startswith(".heal/") or path in self._skip)

    def _tracked(self, status: Status, blobs: Blobs) -> Overlay:
        changed = {path: entry for path, entry in status.changed.items() if self._counts(path)}
        staged = {path: oid for path, (_, oid) in changed.items() if oid}
        on_disk = blobs.entries(
            (path for path, (mode, _) in changed.items() if mode != GITLINK), staged
        )
        changes: Overlay = dict.fromkeys(filter(self._counts, status.deleted))
        for path, (mode, oid) in changed.items():
            oid = oid or (on_disk[path][1] if path in on_disk else None)
            changes[path] = (mode, oid) if oid else None
        return changes

    def _secrets(self, status: Status, links: set[str]) -> set[str]:
        root = self._repo.root
        paths = {path for path in status.ignored if _is_config(path)}
        paths.update(
            link
            for link in links
            if not os.path.realpath(f"{root}/{link}").startswith(f"{self._top.root}/")
        )
        if self._watch:
            from glob import iglob

            for pattern in self._watch:
                found = iglob(
                    pattern.lstrip("/"), root_dir=root, recursive=True, include_hidden=True
                )
                paths.update(
                    os.path.normpath(path) for path in found if os.path.isfile(f"{root}/{path}")
                )
        return {path for path in paths if self._counts(path) and not path.startswith(".git/")}

    def _nested(self, path: str) -> tuple[str, str] | None:
        folder = f"{self._repo.root}/{path}"
        try:
            nested = Repo(folder) if os.path.exists(f"{folder}/.git") else None
        except UsageError:
            return None
        if nested is None or nested.root != folder or nested.common_dir == self._top.common_dir:
            return None  # Not checked out, or another worktree of this repository.
        if nested.object_format != self._top.object_format:
            nested.home = self._top.home
            tree = _Scan(nested, self._top, Writer(nested), (), ()).snapshot().tree
            return "100644", self._writer.write("blob", tree.encode())
        self._writer.include(nested)
        return FOLDER, _Scan(nested, self._top, self._writer, (), ()).snapshot().tree

    def _build(self, head: str | None, changes: Overlay) -> str:
        tree: str | None = cache.load(f"{self._folder}/tree", (head, changes))
        if tree is None or not os.path.exists(f"{self._top.home.objects}/{tree[:2]}/{tree[2:]}"):
            tree = self._writer.overlay(reader(self._repo, self._top), head, changes)
            cache.save(f"{self._folder}/tree", tree, (head, changes))
        return tree
