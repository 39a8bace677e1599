"""Finds and reads the project's `.env` files, in any folder, whether or not git ignores them."""

import io
import os
import time
from collections import deque
from collections.abc import Iterator

from heal_check import cache, paths, system, text

_TEMPLATES = ("example", "sample", "template", "rc")
_FOREIGN_FOLDERS = {".git", ".heal", "__pycache__", "node_modules"}
_FOREIGN_MARKS = {"CACHEDIR.TAG", "conda-meta", "pyvenv.cfg"}
"""A folder that holds one of these is a cache or an installed environment."""
_MAX_FOLDERS = 20_000
_MAX_BYTES = 1 << 20

_Listing = tuple[tuple[int, ...], list[str], list[str]]
"""A folder's stamp, and the names of the subfolders and the `.env` files in it."""


def read_all(root: str) -> dict[str, dict[str, str]]:
    """The variables of each file, by its path from the top. Templates are left out."""
    found = {}
    for path in find(root):
        try:
            with open(f"{root}/{path}", "rb") as file:
                found[path] = _parse(file.read(_MAX_BYTES))
        except OSError:
            continue
    return found


def find(root: str) -> list[str]:
    """The paths of the files, the shallowest first.

    Every run asks, so a folder is listed again only when it has changed.
    """
    store = f"{root}/.heal/cache/env-files"
    known: dict[str, _Listing] = cache.load(store) or {}
    settled: dict[str, _Listing] = {}
    found = list(_walk(root, known, settled))
    if settled != known and os.path.isdir(os.path.dirname(store)):
        cache.save(store, settled)
    return found


def _walk(root: str, known: dict[str, _Listing], settled: dict[str, _Listing]) -> Iterator[str]:
    started = time.time_ns()
    pending = deque([""])
    for _ in range(_MAX_FOLDERS):
        if not pending:
            return
        prefix = pending.popleft()
        try:
            status = os.stat(f"{root}/{prefix}")
            listing = known.get(prefix)
            if listing is None or listing[0] != system.file_stamp(status):
                listing = _list(root, prefix, status)
        except OSError:
            continue
        if system.has_settled(status, started):
            settled[prefix] = listing
        _, folders, files = listing
        pending.extend(f"{prefix}{name}/" for name in folders)
        yield from (prefix + name for name in files)


def _list(root: str, prefix: str, status: os.stat_result) -> _Listing:
    folders = []
    files = []
    with os.scandir(f"{root}/{prefix}") as entries:
        for entry in entries:
            if prefix and entry.name in _FOREIGN_MARKS:
                return system.file_stamp(status), [], []
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif _is_env_file(entry.name) and entry.is_file():
                files.append(entry.name)
    return system.file_stamp(status), sorted(set(folders) - _FOREIGN_FOLDERS), sorted(files)


def _is_env_file(name: str) -> bool:
    return paths.is_env_file(name) and not name.endswith(_TEMPLATES)


def _parse(data: bytes) -> dict[str, str]:
    from dotenv.parser import parse_stream  # It is slow to import, and many projects have no file.

    bindings = parse_stream(io.StringIO(text.decode(data)))
    return {binding.key: binding.value for binding in bindings if binding.key and binding.value}
