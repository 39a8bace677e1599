"""Works out a failing test's reach from what the watcher saw.

Imports are followed from the test's own files, so a module that only another test imports is left
out, though it is loaded in the same process.
"""

from __future__ import annotations

import errno
import json
import os
import sys
from typing import Any, Iterable

from heal_check_imports import BODY, namespace_of
from heal_check_watch import Touched, Watcher

_LOOPBACK = ("localhost", "::1", "0.0.0.0", "")
_DATA_PORTS = frozenset((1433, 3306, 4566, 5432, 5672, 6379, 9200, 11211, 27017))
"""Where databases and queues listen. Any other local server may be running the project's code."""


class Reaches:
    def __init__(self, watcher: Watcher, variables: Iterable[str]) -> None:
        self._watcher = watcher
        self._variables = list(variables)
        self._files: dict[str, str] = {}
        self._indexed = 0
        self._closures: dict[frozenset[str], tuple[set[str], set[str]]] = {}
        self._is_copied: bool | None = None

    def describe(self, touched: Touched, roots: Iterable[str]) -> dict[str, Any]:
        """The fields of a reach event. `roots` are the files of the test and of its set-up."""
        self._index_modules()
        watcher = self._watcher
        ran = None
        if touched.ran is not None and watcher.ran_at_import is not None:
            ran = set(touched.ran)
        starts = {*roots, *touched.modules, *watcher.loaded_by_name}
        files, absent = self._closure(frozenset(starts), ran)
        everything = Touched()
        everything.add(touched)
        everything.paths |= absent | (watcher.read_by_libraries - watcher.written)
        if ran is not None:
            ran |= {function for function in watcher.ran_at_import or () if function[0] in files}
            self._add_remembered(ran, files)
        for file in files:
            self._add_earlier_work(everything, file, ran)
        return self._fields(everything, files, ran)

    def _index_modules(self) -> None:
        if self._indexed == len(sys.modules):
            return
        self._indexed = len(sys.modules)
        self._closures.clear()
        for name, module in list(sys.modules.items()):
            namespace = namespace_of(module)
            file = self._watcher.relative(namespace.get("__file__"))
            if file is None:
                continue
            self._files[name] = file
            if file in self._watcher.modules:
                self._watcher.modules[file].namespace = namespace

    def _closure(
        self, starts: frozenset[str], ran: set[tuple[str, str]] | None
    ) -> tuple[set[str], set[str]]:
        """The files that these import in the end, and where modules were looked for in vain."""
        if ran is None and starts in self._closures:
            return self._closures[starts]
        files = {*starts, *(file for file, _ in ran or ())}
        unloaded: set[str] = set()
        pending = list(files)
        while pending:
            for name in self._imported_by(pending.pop(), ran):
                if name in self._files and self._files[name] not in files:
                    files.add(self._files[name])
                    pending.append(self._files[name])
                elif name not in sys.modules:
                    unloaded.add(name)
        found = files, self._places_of(unloaded)
        if ran is None:
            self._closures[starts] = found
        return found

    def _imported_by(self, file: str, ran: set[tuple[str, str]] | None) -> set[str]:
        module = self._watcher.modules.get(file)
        if module is None:
            return set()
        names: set[str] = set()
        for part in module.parts:
            if ran is None or part == BODY or (file, part) in ran or part in module.remembering:
                names |= module.imports(part)
                if module.imports_by_name(part) and (ran is None or (file, part) in ran):
                    names.update(self._files)
        return names

    def _places_of(self, names: set[str]) -> set[str]:
        """Where in the project modules of these names would be found."""
        tops = {self._watcher.relative(entry or ".") for entry in sys.path}
        places = set()
        for name in names:
            package, _, last = name.rpartition(".")
            folders = tops
            if package:
                entries = namespace_of(sys.modules.get(package)).get("__path__", ())
                folders = {self._watcher.relative(entry) for entry in entries}
            for folder in filter(None, folders):
                places.add(os.path.normpath(f"{folder}/{last}.py"))
                places.add(os.path.normpath(f"{folder}/{last}/__init__.py"))
        return places

    def _add_remembered(self, ran: set[tuple[str, str]], files: set[str]) -> None:
        """Add what a function with a cache may have called when an earlier test filled it."""
        modules = {file: self._watcher.modules.get(file) for file in files}
        by_name: dict[str, list[str]] = {}
        mentioned = {name for _, name in ran}
        for file, module in modules.items():
            for part in module.parts if module else ():
                by_name.setdefault(part, []).append(file)
                if module and (file, part) in ran and part != BODY:
                    mentioned |= module.names(part)
        pending = [
            (file, name)
            for name in mentioned
            for file in by_name.get(name, ())
            if name in self._watcher.modules[file].remembering
        ]
        seen = set(pending)
        while pending:
            file, name = pending.pop()
            ran.add((file, name))
            for called in self._watcher.modules[file].names(name):
                found = {(other, called) for other in by_name.get(called, ())} - seen
                seen |= found
                pending += found

    def _add_earlier_work(
        self, everything: Touched, file: str, ran: set[tuple[str, str]] | None
    ) -> None:
        """Add what a file's code touched at import, in a hook, or while it filled a cache."""
        module = self._watcher.modules.get(file)
        for name, touched in self._watcher.by_function.get(file, {}).items():
            is_cached = module is not None and name in module.remembering
            if is_cached and ran is not None:
                is_cached = (file, name) in ran
            if is_cached or name == BODY or name.startswith("pytest_"):
                everything.add(touched)

    def _fields(
        self, touched: Touched, code: set[str], ran: set[tuple[str, str]] | None
    ) -> dict[str, Any]:
        root = self._watcher.root
        functions: dict[str, list[str]] = {}
        if ran is not None:
            traced = (code & self._watcher.modules.keys()) - touched.paths
            functions = {file: [] for file in traced}
            for file, name in sorted(ran):
                if file in functions and not name.startswith("<"):
                    functions[file].append(name)
        unseen = (touched.paths | code) - self._watcher.modules.keys()
        missing = {path for path in unseen if not os.path.exists(f"{root}/{path}")}
        folders = {path for path in unseen if os.path.isdir(f"{root}/{path}")}
        refused, has_server = self._services(touched.addresses)
        is_native = any(file.endswith((".so", ".pyd")) for file in code)
        return {
            "files": sorted((touched.paths | code) - missing - folders - functions.keys()),
            "functions": functions,
            "folders": sorted(touched.folders),
            "missing": sorted(missing),
            "refused": refused,
            "complete": not (touched.spawned or has_server or is_native or self._runs_a_copy()),
        }

    def _services(self, addresses: set[Any]) -> tuple[list[str], bool]:
        """The local services that are down, and whether one that is up may run project code."""
        refused = []
        has_server = False
        for address in addresses:
            if isinstance(address, str):
                if "\0" not in address and _refuses(address):
                    refused.append(address)
            elif address[0] in _LOOPBACK or address[0].startswith("127."):
                if _refuses(address):
                    refused.append(f"{address[0] or '127.0.0.1'}:{address[1]}")
                elif not self._watcher.listens and not self._is_a_store(address[1]):
                    has_server = True
        return sorted(refused), has_server

    def _is_a_store(self, port: int) -> bool:
        urls = [os.environ.get(name, "") for name in self._variables]
        return port in _DATA_PORTS or any(f":{port}" in url for url in urls)

    def _runs_a_copy(self) -> bool:
        """Whether the project is installed as a copy, as under tox, and not run from its files."""
        if self._is_copied is None:
            sites = [path for path in sys.path if path.endswith("-packages")]
            self._is_copied = any(_holds_a_copy(site, self._watcher.root) for site in sites)
        return self._is_copied


def _holds_a_copy(site: str, root: str) -> bool:
    from glob import escape, glob
    from urllib.parse import unquote

    for path in glob(f"{escape(site)}/*.dist-info/direct_url.json"):
        try:
            with open(path, encoding="utf-8") as file:
                origin = json.load(file)
        except (OSError, ValueError):
            continue
        is_ours = unquote(origin.get("url", "") + "/").startswith(f"file://{root}/")
        if is_ours and not origin.get("dir_info", {}).get("editable"):
            return True
    return False


def _refuses(address: Any) -> bool:
    """Whether nothing listens at an address that the test tried."""
    import _socket  # Tests and plugins replace what `socket` has.

    if isinstance(address, str):
        family = _socket.AF_UNIX
    elif ":" in address[0]:
        family = _socket.AF_INET6
    else:
        family = _socket.AF_INET
    try:
        if family != _socket.AF_UNIX and _is_taken(_socket.socket(family), address):
            return False
        client = _socket.socket(family)
    except OSError:
        return False
    try:
        client.settimeout(0.2)
        return client.connect_ex(address) in (errno.ECONNREFUSED, errno.ENOENT)
    except (OSError, OverflowError, TypeError):
        return False
    finally:
        client.close()


def _is_taken(server: Any, address: Any) -> bool:
    """Binding tells of a live server without the empty connection that might upset it."""
    try:
        server.bind(address)
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    finally:
        server.close()
    return False
