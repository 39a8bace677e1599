"""Changes to files, planned before they are made, and the journal by which they are undone."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from heal_check import cache, system
from heal_check.git.repo import Repo

BEGIN = "# >>> heal-check"
END = "# <<< heal-check"
_BLOCK = rb"(?ms)^[ ]*# >>> heal-check\r?\n.*?# <<< heal-check\r?\n"

_Journal = dict[str, tuple[bytes | None, bytes | None]]
"""For each path, what the file was before `heal init`, and what that wrote."""


class Edit(NamedTuple):
    path: str
    content: bytes | None
    """None removes the file."""
    why: str
    mode: int | None = None
    source: str | None = None
    """A file or link to move there, in place of writing the content."""


def has_block(content: bytes | None) -> bool:
    """Whether a script or a config file has heal's marked lines."""
    return re.search(_BLOCK, content or b"") is not None


def replace_blocks(content: bytes, block: bytes = b"") -> bytes:
    return re.sub(_BLOCK, lambda _: block, content)


def like(original: bytes, content: str) -> bytes:
    """Text in the line endings of the file that it goes into."""
    return content.replace("\n", "\r\n" if b"\r\n" in original else "\n").encode()


def effective(edits: Sequence[Edit]) -> list[Edit]:
    return [edit for edit in edits if _changes_something(edit)]


def apply(repo: Repo, edits: Sequence[Edit], *, undoable: bool = False) -> None:
    for edit in edits:
        if undoable:
            remember(repo, edit.path, system.read_file(edit.path), edit.content)
        if edit.source:
            os.replace(edit.source, edit.path)
        elif edit.content is None:
            system.remove_file(edit.path)
            _remove_empty_folders(repo, os.path.dirname(edit.path))
        else:
            system.write_file(edit.path, edit.content, edit.mode)


def remember(repo: Repo, path: str, now: bytes | None, written: bytes | None) -> None:
    """Note what a file was, so that an uninstall can give it back byte for byte."""
    repo.home.prepare()
    journal = _journal(repo)
    before, last_written = journal.get(path, (now, now))
    if last_written != now:  # Somebody has edited it since, and that edit must not be lost.
        before = now
    journal[path] = (before, written)
    cache.save(_journal_path(repo), journal)


def is_as_written(repo: Repo, path: str) -> bool:
    """Whether `heal init` wrote a file, and nobody has edited it since."""
    journal = _journal(repo)
    return path in journal and journal[path][1] == system.read_file(path)


def restored(repo: Repo, path: str, otherwise: bytes | None, why: str) -> Edit:
    """The file as it was before `heal init`, if nobody has edited it since."""
    if is_as_written(repo, path):
        before = _journal(repo)[path][0]
        # Over an earlier install, what was there before still calls heal.
        if not re.search(rb"heal-check|agent-hook", before or b""):
            return Edit(path, before, why)
    return Edit(path, otherwise, why)


def forget(repo: Repo) -> None:
    system.remove_file(_journal_path(repo))


def _changes_something(edit: Edit) -> bool:
    if edit.source or system.read_file(edit.path) != edit.content:
        return True
    return edit.mode is not None and not os.access(edit.path, os.X_OK)


def _journal_path(repo: Repo) -> str:
    return f"{repo.home.own}/installed"


def _journal(repo: Repo) -> _Journal:
    return cache.load(_journal_path(repo)) or {}


def _remove_empty_folders(repo: Repo, folder: str) -> None:
    while folder.startswith(f"{repo.root}/") and folder != f"{repo.common_dir}/hooks":
        if not os.path.isdir(folder) or os.path.islink(folder) or os.listdir(folder):
            return
        os.rmdir(folder)
        folder = os.path.dirname(folder)
