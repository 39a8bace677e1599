"""Lifts a marker for the length of a verification. Whatever happens to heal, the file is put back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from heal_check import system, text
from heal_check.context import Context
from heal_check.execution.command import remove_folder

# Should heal be killed, a watchdog does what `_restore` does. Should that be killed too, the next command does.
_RESTORE = 'cmp -s "$1/lifted" "$2" && cp -p "$1/original" "$1/back" && mv -f "$1/back" "$2"'


@contextmanager
def lifted(context: Context, path: str, content: bytes) -> Iterator[None]:
    file = os.path.realpath(f"{context.root}/{path}")
    original = system.read_file(file)
    if original is None or content == original:
        yield
        return
    folder, status = f"{context.home.own}/lifted/{text.digest(path)}", os.stat(file)
    context.home.prepare()
    system.write_file(f"{folder}/original", original, status.st_mode & 0o7777)
    os.utime(f"{folder}/original", ns=(status.st_atime_ns, status.st_mtime_ns))
    system.write_file(f"{folder}/lifted", content)
    system.write_file(f"{folder}/path", os.fsencode(file))
    with system.OnDeath(_RESTORE, folder, file):
        try:
            system.write_file(file, content)
            yield
        finally:
            _restore(context, folder)


def lock(context: Context) -> system.Lock:
    """Held from reading a test file until it is back as it was, or rewritten for good."""
    context.home.prepare()
    return system.Lock(f"{context.home.cache}/lifting.lock")


def restore_abandoned(context: Context) -> None:
    guard = lock(context)
    if guard.acquire(block=False):
        try:
            for name in system.list_folder(f"{context.home.own}/lifted"):
                _restore(context, f"{context.home.own}/lifted/{name}")
        finally:
            guard.release()


def _restore(context: Context, folder: str) -> None:
    file, original = (
        os.fsdecode(system.read_file(f"{folder}/path") or b""),
        system.read_file(f"{folder}/original"),
    )
    now = system.read_file(file) if file else None
    if original is not None and now is not None and now != original:
        if now == system.read_file(f"{folder}/lifted"):
            status = os.stat(f"{folder}/original")
            system.write_file(file, original)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            _merge(context, folder, file, original)
    remove_folder(folder)


def _merge(context: Context, folder: str, file: str, original: bytes) -> None:
    """Someone edited the file while its marker was lifted. Keep both the edit and the marker."""
    command = context.repo.command(
        "merge-file", "-p", file, f"{folder}/lifted", f"{folder}/original"
    )
    conflicts, merged, _ = system.capture(command, context.repo.env)
    if conflicts:
        system.write_file(
            kept := f"{context.home.logs}/{os.path.basename(file)}.before-verify", original
        )
        system.say(
            f"{file} was edited where its marker was lifted, so the marker is not back. Copy it from {kept}"
        )
    else:
        system.write_file(file, merged)
