"""Puts back a test file that heal-check 0.1.0 left with its marker lifted.

That release edited the file for the length of a verification. Under `.heal/lifted` it kept the
file's `path`, its `original` content and the `lifted` one, in case it was killed.
"""

import os

from heal_check import system
from heal_check.context import Context
from heal_check.execution.command import remove_folder


def lock(context: Context) -> system.Lock:
    """Held from reading a test file until it is rewritten."""
    context.home.prepare()
    return system.Lock(f"{context.home.cache}/lifting.lock")


def restore_abandoned(context: Context) -> None:
    top = f"{context.home.own}/lifted"
    guard = lock(context)
    if not guard.acquire(block=False):
        return  # That verification is still going.
    try:
        for name in system.list_folder(top):
            _restore(context, f"{top}/{name}")
            remove_folder(f"{top}/{name}")
    finally:
        guard.release()


def _restore(context: Context, folder: str) -> None:
    file = os.fsdecode(system.read_file(f"{folder}/path") or b"")
    original = system.read_file(f"{folder}/original")
    current = system.read_file(file)
    if original is None or current is None or current == original:
        return
    if current == system.read_file(f"{folder}/lifted"):
        status = os.stat(f"{folder}/original")
        system.write_file(file, original)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    else:
        _merge(context, folder, file, original)


def _merge(context: Context, folder: str, file: str, original: bytes) -> None:
    """Someone edited the file while its marker was lifted. Keep both the edit and the marker."""
    versions = [file, f"{folder}/lifted", f"{folder}/original"]
    command = context.repo.command("merge-file", "-p", *versions)
    conflicts, merged, _ = system.capture(command, context.repo.env)
    if not conflicts:
        system.write_file(file, merged)
        return
    kept = f"{context.home.logs}/{os.path.basename(file)}.before-verify"
    system.write_file(kept, original)
    system.say(
        f"{file} was edited where its marker was lifted, so the marker is not back. "
        f"Copy it from {kept}"
    )
