"""Runs in each Python process of a scratch folder, in the project's own interpreter (3.8 or later).

An editable install leads back to the working tree, so this turns such imports to the scratch
folder. It also lists every file that the process opens, as proof of where the code came from.
An ignored file that is only linked is copied before the process writes to it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_LIST = os.path.join(_HERE, "read")
_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))
with open(os.path.join(_HERE, "roots"), "rb") as _file:
    _WORKING, _SCRATCH = os.fsdecode(_file.read()).split("\0")

# Tests may replace these, to fake the file system.
_open = os.open
_write = os.write
_close = os.close
_seen = {_LIST}
_WRITING = os.O_WRONLY | os.O_RDWR


def _moved(path: str) -> str | None:
    """The scratch folder's counterpart of a path into the working tree's own code."""
    real = os.path.realpath(path)
    if real != _WORKING and not real.startswith(_WORKING + "/"):
        return None
    inner = real[len(_WORKING) :]
    is_installed = "-packages/" in inner + "/" or real.startswith(_STANDARD_LIBRARY)
    if is_installed or inner.startswith("/.heal/"):
        return None
    return _SCRATCH + inner


class _Redirector:
    """Asks the other finders, and moves what they find in the working tree."""

    def __init__(self) -> None:
        self._asking: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self._asking:  # Another finder that asks around has come back to this one.
            return None
        self._asking.add(name)
        try:
            spec = self._ask_others(name, path, target)
        finally:
            self._asking.discard(name)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        origin = _moved(spec.origin)
        if origin is None:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, origin)

    def _ask_others(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        finders: list[Any] = list(sys.meta_path)
        if self not in finders:
            return None
        for finder in finders[finders.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            spec: ModuleSpec | None = find(name, path, target) if find else None
            if spec is not None:
                return spec
        return None


def _copy_before_writing(path: Any) -> None:
    if isinstance(path, int):
        return
    try:
        link = os.path.abspath(os.fsdecode(path))
        if not link.startswith(_SCRATCH + "/") or not os.path.islink(link):
            return
        original = os.readlink(link)
        is_here = os.path.realpath(os.path.dirname(link)) == os.path.dirname(link)
        if is_here and original == _WORKING + link[len(_SCRATCH) :]:
            import shutil

            # Another process may be doing the same, so the link is replaced in one step.
            os.replace(shutil.copy2(original, f"{link}.{os.getpid()}"), link)
    except (OSError, TypeError, ValueError):  # The call itself will say what is wrong.
        pass


def _note(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        path = args[0]
        if args[2] & _WRITING:
            _copy_before_writing(path)
    elif event == "sqlite3.connect":
        _copy_before_writing(args[0])
        return
    elif event == "import":  # It has a path only for an extension module.
        path = args[1]
    else:
        return
    if not isinstance(path, str) or path in _seen or not path.startswith("/"):
        return
    _seen.add(path)
    try:
        descriptor = _open(_LIST, os.O_WRONLY | os.O_APPEND)
        _write(descriptor, path.encode("utf-8", "surrogateescape") + b"\0")
        _close(descriptor)
    except (OSError, ValueError):  # The scratch folder has gone, and this process has outlived it.
        pass


def move_search_path() -> None:
    sys.path[:] = [(os.path.isabs(entry) and _moved(entry)) or entry for entry in sys.path]


move_search_path()
sys.meta_path.insert(0, _Redirector())
sys.addaudithook(_note)
