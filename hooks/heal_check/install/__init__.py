"""`heal init` and `heal uninstall`. Each part plans its edits first, so that bad input changes nothing."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from heal_check import cache, system
from heal_check.context import Context


class Edit(NamedTuple):
    path: str
    content: bytes | None
    """None removes the file."""
    why: str
    mode: int | None = None
    source: str | None = None
    """A file or link to move there, in place of writing the content."""


def effective(edits: Sequence[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.source or system.read_file(edit.path) != edit.content]


def apply(context: Context, edits: Sequence[Edit], *, remember: bool) -> None:
    """With `remember`, note what each file was, so that an uninstall can give it back byte for byte."""
    if remember:
        context.home.prepare()
        known = _journal(context)
        for edit in edits:
            now = system.read_file(edit.path)
            before, written = known.get(edit.path, (now, now))
            known[edit.path] = before if written == now else now, edit.content
        cache.save(f"{context.home.own}/installed", known)
    for edit in edits:
        if edit.source:
            os.replace(edit.source, edit.path)
        elif edit.content is None:
            system.remove_file(edit.path)
            _remove_empty_folders(context, os.path.dirname(edit.path))
        else:
            system.write_file(edit.path, edit.content, edit.mode)


def restored(context: Context, path: str, otherwise: bytes | None, why: str) -> Edit:
    """The file as it was before `heal init`, if nobody has edited it since."""
    before, written = _journal(context).get(path, (None, False))
    return Edit(path, before if written == system.read_file(path) else otherwise, why)


def _journal(context: Context) -> dict[str, tuple[bytes | None, object]]:
    return cache.load(f"{context.home.own}/installed") or {}


def _remove_empty_folders(context: Context, folder: str) -> None:
    while (
        folder.startswith(f"{context.root}/")
        and ".git/" not in folder
        and os.path.isdir(folder)
        and not os.listdir(folder)
    ):
        os.rmdir(folder)
        folder = os.path.dirname(folder)
