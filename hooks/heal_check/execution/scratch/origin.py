"""Whether the code that a run loaded really came from the scratch folder.

A file from elsewhere does no harm if the tree on show has the same content for it. So each check
starts from the paths in which that tree differs from the working tree.
"""

import json
import os
import re
from collections.abc import Callable, Iterable

from heal_check import system, text
from heal_check.execution.scratch import files, node_modules, python_envs
from heal_check.execution.scratch.folder import Scratch

_SCRIPTS = (".js", ".mjs", ".cjs")
_SCRIPT_SOURCES = (*_SCRIPTS, ".jsx", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_NATIVE = (".so", ".dylib", ".node", ".wasm")
_NATIVE_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".zig", ".f90")
_GO_MANIFESTS = ("go.mod", "go.work")


def foreign_code(scratch: Scratch, cwd: str) -> str | None:
    """What the run took from the working tree or from an installed copy, if anything."""
    reads = {_source_of(path) for path in scratch.reads()}
    real = {os.path.realpath(path) for path in reads}
    installed = [
        path
        for path in real
        if ("-packages/" in path or "file+" in path) and not files.is_inside(path, scratch.root)
    ]
    for path in sorted(scratch.differing):
        # Node's tools read manifests from wherever they are installed, for their own settings.
        if f"{scratch.repo.root}/{path}" in real and not path.endswith("package.json"):
            return f"{text.name(path)} was read from the working tree"
        if f"{scratch.root}/{path}" not in real and _has_installed_copy(scratch, path, installed):
            return f"{text.name(path)} was loaded from an installed copy of the project"
    return _absolute_go_module(scratch, cwd)


def stale_builds(scratch: Scratch, is_test: Callable[[str], bool]) -> list[str]:
    """The borrowed builds that the run loaded, though the tree on show has other sources."""
    stale: list[str] = []
    for read in sorted(scratch.reads()):
        path = _path_in_tree(scratch, read)
        holder = scratch.borrowed.holder(path) if path else None
        if not path or not holder or holder in stale or _is_installed(scratch, holder):
            continue
        if _was_rebuilt(scratch, path):
            continue
        if any(not is_test(source) for source in sources_of(path, holder, scratch.differing)):
            stale.append(holder)
    return stale


def sources_of(built: str, holder: str, candidates: Iterable[str]) -> list[str]:
    """Those of the candidates from which an ignored file may have been built.

    `holder` is the ignored folder that it lies in, or the file itself.
    """
    if built.endswith(_NATIVE):
        return [path for path in candidates if path.endswith(_NATIVE_SOURCES)]
    if built.endswith(_SCRIPTS) and built != holder:
        package = os.path.dirname(holder)
        beside = (path for path in candidates if not package or files.is_inside(path, package))
        return [path for path in beside if path.endswith(_SCRIPT_SOURCES)]
    if not built.endswith((*_SCRIPTS, ".py")):
        return []
    # A generator names its output after its input: api.ts gives api.js, api.proto api_pb2.py.
    stem = _stem(built)
    return [
        path
        for path in candidates
        if path != built and _stem(path) and (stem + "_").startswith(_stem(path) + "_")
    ]


def has_build_script(package: str) -> bool:
    try:
        manifest = json.loads(text.decode(system.read_file(f"{package}/package.json") or b"{}"))
        return "build" in manifest["scripts"]
    except (ValueError, KeyError, TypeError):
        return False


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _source_of(path: str) -> str:
    """Python opens a module's cached bytecode in place of its source."""
    return re.sub(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$", r"/\1.py", path)


def _path_in_tree(scratch: Scratch, read: str) -> str | None:
    # A very large ignored folder is only linked, so Node names its files by the working tree.
    for root in (scratch.root, scratch.repo.root):
        if read.startswith(root + "/"):
            return os.path.normpath(read[len(root) + 1 :])
    return None


def _is_installed(scratch: Scratch, holder: str) -> bool:
    folder = f"{scratch.repo.root}/{holder}"
    is_conda = os.path.isdir(f"{folder}/conda-meta")
    return holder.endswith(node_modules.NAME) or python_envs.is_environment(folder) or is_conda


def _was_rebuilt(scratch: Scratch, path: str) -> bool:
    """A borrowed copy has the time of its original."""
    try:
        original = os.path.getmtime(f"{scratch.repo.root}/{path}")
        return os.path.getmtime(f"{scratch.root}/{path}") != original
    except OSError:
        return True


def _has_installed_copy(scratch: Scratch, path: str, installed: list[str]) -> bool:
    if path.endswith(".py"):
        ending = f"-packages/{_import_path(scratch, path)}"
        return any(read.endswith(ending) for read in installed)
    # pnpm names its copy of a workspace's package after that package's folder.
    copies = ["file+" + folder.replace("/", "+") for folder in files.parents(path)]
    is_script = path.endswith(_SCRIPT_SOURCES)
    pattern = "|".join(re.escape(copy) + "[/_]" for copy in copies)
    return is_script and bool(copies) and any(re.search(pattern, read) for read in installed)


def _import_path(scratch: Scratch, path: str) -> str:
    """A module's path from the folder that holds its outermost package."""
    for folder in files.parents(path):
        if os.path.exists(f"{scratch.repo.root}/{folder}/__init__.py"):
            return os.path.relpath(path, os.path.dirname(folder) or ".")
    return path.removeprefix("src/")


def _absolute_go_module(scratch: Scratch, cwd: str) -> str | None:
    """Go has no witness. Only an absolute path in a manifest can lead it out of the folder."""
    changed = [path for path in scratch.differing if path.endswith(".go")]
    inner = os.path.relpath(cwd, scratch.root)
    for folder in (".", *files.parents(inner), inner) if changed else ():
        for name in _GO_MANIFESTS:
            content = os.fsdecode(system.read_file(f"{scratch.root}/{folder}/{name}") or b"")
            if scratch.moved(content) != content:
                return f"{name} names the working tree by its absolute path"
    return None
