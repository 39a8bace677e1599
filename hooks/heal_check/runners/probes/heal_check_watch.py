"""Watches what a Python process loads, opens, looks for and connects to, through an audit hook.

What it sees is credited to the test or fixture that is running, and to each function of the project
on the stack. A later test may depend on it through a module, or through a function's cache.
"""

from __future__ import annotations

import functools
import os
import sys
from types import CodeType
from typing import Any, Callable

from heal_check_imports import BODY, Module, namespace_of
from heal_check_tracer import Tracer

_stat = os.stat
_getcwd = os.getcwd
_HERE = os.path.dirname(__file__)
_WRITES = os.O_WRONLY | os.O_RDWR
_NOT_THE_PROJECTS = ("/site-packages/", "/dist-packages/", "/__pycache__/", "/.heal/", "/.git/")
_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "_pytest.assertion.rewrite")
_PATH_HELPERS = ("pathlib", "genericpath", "posixpath", "codecs")
_SPAWNS = (
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"),
    *("os.fork", "os.forkpty"),
)


def _caller(frame: Any) -> dict[str, Any]:
    """The globals of the module that asked about a path, past any helpers that did it."""
    while frame.f_globals.get("__name__", "").startswith(_PATH_HELPERS):
        frame = frame.f_back
    namespace: dict[str, Any] = frame.f_globals
    return namespace


def _is_a_library(frame: Any) -> bool:
    """Whether an installed package, other than the runner, is doing this."""
    caller = _caller(frame)
    is_installed = "-packages/" in str(caller.get("__file__"))
    return is_installed and not caller["__name__"].startswith(("_pytest.", "coverage."))


class OffLimits(PermissionError):
    """Stops a test from opening the shared database, when it was given a copy."""


class Touched:
    """What a test, a fixture or a function depended on."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.folders: set[str] = set()
        self.addresses: set[Any] = set()
        self.modules: set[str] = set()
        """The files of the modules that it loaded."""
        self.ran: set[tuple[str, str]] | None = None
        """The file and name of each function that it ran, if it was traced."""
        self.spawned = False

    def add(self, other: Touched) -> None:
        """Take in all but the functions."""
        self.paths |= other.paths
        self.folders |= other.folders
        self.addresses |= other.addresses
        self.modules |= other.modules
        self.spawned = self.spawned or other.spawned

    @property
    def is_empty(self) -> bool:
        return not (self.paths or self.folders or self.addresses or self.modules or self.spawned)


class _Stat:
    """Stands in for `os.stat`, which raises no audit event. Unlike a function, it never binds."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self.__wrapped__ = _stat
        self.__name__ = "stat"

    def __call__(self, path: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if options.get("dir_fd") is None:
            self._watcher.on_stat(path)
        return _stat(path, **options)

    def __reduce__(self) -> Any:
        """Another process gets the real one."""
        return functools.partial, (_stat,)


class Watcher:
    def __init__(self, root: str, traces_imports: bool) -> None:
        self.root = root
        self.modules: dict[str, Module] = {}
        self.loaded_by_name: set[str] = set()
        """Modules that no import statement of the project's loaded, such as Django's apps."""
        self.by_function: dict[str, dict[str, Touched]] = {}
        self.ran_at_import: set[tuple[str, str]] | None = set()
        self.read_by_libraries: set[str] = set()
        """A library may keep these for later tests, as template engines do."""
        self.written: set[str] = set()
        self.listens = False
        self.current: Touched | None = None
        """The test or fixture that is running."""
        self.paused = False
        self.sightings = 0
        """How often it has seen something that a test may depend on."""
        self.traces_imports = traces_imports
        self.on_database: Callable[[str], None] | None = None
        self._import_tracer: Tracer | None = None
        self._threads: list[Any] = []
        self._paths: dict[str, str | None] = {}

    def start(self) -> None:
        handlers: dict[str, Callable[[tuple[Any, ...]], None]] = {
            "open": self._on_open,
            "exec": self._on_exec,
            "os.listdir": self._on_list,
            "os.scandir": self._on_list,
            "os.rename": self._on_rename,
            "sqlite3.connect": self._on_sqlite,
            "socket.connect": self._on_connect,
            "socket.bind": self._on_bind,
            "_thread.start_new_thread": self._on_thread,
        }
        handlers.update(dict.fromkeys(_SPAWNS, self._on_spawn))

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                try:
                    handlers[event](args)
                except OffLimits:
                    raise
                except Exception:  # An error here would be raised in the code under test.
                    pass

        # How these came to be loaded went unseen, so every test may depend on them.
        loaded = [namespace_of(module).get("__file__") for module in list(sys.modules.values())]
        self.loaded_by_name.update(filter(None, map(self.relative, loaded)))
        sys.addaudithook(audit)
        stat: Any = _Stat(self)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if _stat in supported:
                supported.add(stat)
        os.stat = stat

    def relative(self, path: Any) -> str | None:
        """A path from the top of the repository, or None if it is not the project's."""
        if not isinstance(path, str):
            if not isinstance(path, (bytes, os.PathLike)):
                return None
            path = os.fsdecode(path)
        if not path.startswith("/"):
            path = f"{_getcwd()}/{path}"
        if path not in self._paths:
            self._paths[path] = self._resolve(path)
        return self._paths[path]

    def _resolve(self, path: str) -> str | None:
        path = os.path.normpath(path)
        if not f"{path}/".startswith(self.root + "/"):
            if path.startswith((sys.prefix, sys.base_prefix, "/dev/", "/proc/")):
                return None
            path = os.path.realpath(path)
            if not path.startswith(self.root + "/"):
                return None
        inside = path[len(self.root) :] + "/"
        if path.startswith(_HERE) or any(part in inside for part in _NOT_THE_PROJECTS):
            return None
        if path.startswith(sys.base_prefix + "/lib/") and sys.base_prefix.startswith(self.root):
            return None
        return inside.strip("/") or "."

    def functions(self, codes: list[CodeType] | None) -> set[tuple[str, str]] | None:
        """The project's among the code that a tracer saw."""
        if codes is None:
            return None
        found = set()
        for code in codes:
            if not code.co_filename.startswith("<"):
                file = self.relative(code.co_filename)
                if file is not None:
                    found.add((file, code.co_name))
        return found

    def tracer(self) -> Tracer:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        return Tracer(has_threads=bool(self._threads))

    def end_import(self) -> None:
        """Stop tracing what runs at import. Loading another module starts it again."""
        tracer = self._import_tracer
        if tracer is None:
            return
        self._import_tracer = None
        ran = self.functions(tracer.stop())
        if ran is None:
            self.ran_at_import = None
        elif self.ran_at_import is not None:
            self.ran_at_import |= ran

    def _credited(self) -> list[Touched]:
        """All that depend on what is happening now."""
        if self.paused:
            return []
        self.sightings += 1
        found = []
        frame: Any = sys._getframe(1)
        while frame is not None:
            file = self.relative(frame.f_globals.get("__file__"))
            if frame.f_globals.get("__name__") == "__main__":
                pass  # A script that starts the runner is on the stack of everything.
            elif file is not None:
                functions = self.by_function.setdefault(file, {})
                found.append(functions.setdefault(frame.f_code.co_name, Touched()))
            elif frame.f_globals.get("__name__", "").startswith(_IMPORT_MACHINERY):
                return found  # Whoever imports a module does not depend on how it was found.
            frame = frame.f_back
        if self.current is not None:
            found.append(self.current)
        return found

    def _touch(self, file: str) -> None:
        for touched in self._credited():
            touched.paths.add(file)

    def on_stat(self, path: Any) -> None:
        try:
            if self.paused or _caller(sys._getframe(2)).get("__name__", "").startswith("_pytest."):
                return
            file = self.relative(path)
            # Tracebacks and `inspect` look at every source file.
            if file is not None and file not in self.modules:
                self._touch(file)
        except Exception:  # Such as a working folder that was deleted.
            pass

    def _on_open(self, args: tuple[Any, ...]) -> None:
        path, _, flags = args
        if isinstance(path, int):
            # The `spawn` method of multiprocessing raises no event of its own.
            if sys._getframe(2).f_globals.get("__name__", "").startswith("multiprocessing.popen"):
                self._on_spawn(args)
            return
        file = self.relative(path)
        if file is None:
            return
        if flags & _WRITES:
            self.written.add(file)
        if not flags & os.O_WRONLY:
            self._touch(file)
        if not flags & _WRITES and not self.paused and not file.endswith(".py"):
            if _is_a_library(sys._getframe(2)):
                self.read_by_libraries.add(file)

    def _on_rename(self, args: tuple[Any, ...]) -> None:
        file = self.relative(args[1])
        if file is not None:
            self.written.add(file)

    def _on_list(self, args: tuple[Any, ...]) -> None:
        folder = self.relative(args[0] or ".")
        if folder is None or sys._getframe(2).f_globals["__name__"].startswith("importlib"):
            return
        for touched in self._credited():
            touched.folders.add(folder)

    def _on_sqlite(self, args: tuple[Any, ...]) -> None:
        name = os.fsdecode(args[0])
        if name.startswith("file:"):
            name = name[len("file:") :].partition("?")[0]
        if self.on_database is not None:
            self.on_database(os.path.realpath(name))
        file = self.relative(name)
        if file is not None and name not in ("", ":memory:"):
            self._touch(file)

    def _on_connect(self, args: tuple[Any, ...]) -> None:
        address = args[1]
        if isinstance(address, tuple):
            address = address[:2]
        else:
            address = os.path.abspath(os.fsdecode(address))
        for touched in self._credited():
            touched.addresses.add(address)

    def _on_bind(self, args: tuple[Any, ...]) -> None:
        # Some libraries bind a socket at import, only to see whether IPv6 works.
        if self._credited():
            self.listens = True

    def _on_thread(self, args: tuple[Any, ...]) -> None:
        """Threads of the runner's plugins run none of the project's code. A live server's does."""
        thread = getattr(args[0], "__self__", None)
        if hasattr(thread, "is_alive") and self._credited():
            self._threads.append(thread)

    def _on_spawn(self, args: tuple[Any, ...]) -> None:
        for touched in self._credited():
            touched.spawned = True

    def _on_exec(self, args: tuple[Any, ...]) -> None:
        code = args[0]
        if code.co_name != BODY or code.co_filename.startswith("<"):
            return
        file = self.relative(code.co_filename)
        if file is None or not file.endswith(".py"):
            return
        self.modules[file] = Module(code)
        self.sightings += 1
        if self.current is not None:
            self.current.modules.add(file)
        is_traced = self.current is not None and self.current.ran is not None
        if self.traces_imports and not is_traced and self._import_tracer is None:
            self._import_tracer = self.tracer()
        if not self._is_imported_by_statement():
            self.loaded_by_name.add(file)

    def _is_imported_by_statement(self) -> bool:
        frame: Any = sys._getframe(3)
        while frame is not None and frame.f_globals.get("__name__", "").startswith(
            _IMPORT_MACHINERY
        ):
            frame = frame.f_back
        return frame is not None and self.relative(frame.f_globals.get("__file__")) is not None
