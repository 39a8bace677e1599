"""Whether the code that a run loaded really came from the scratch folder.

A file from elsewhere does no harm if the tree on show has the same content for it. So each check
starts from the paths in which that tree differs from the working tree.
"""

import os
import re
from collections.abc import Sequence

from heal_check import languages, system, text
from heal_check.changes import objectstore
from heal_check.context import Context
from heal_check.execution.scratch import files
from heal_check.execution.scratch.folder import Scratch
from heal_check.git.tree import Tree

_LAUNCH_FILES = ("Makefile", "justfile", ".mk", ".sh", ".yml", ".yaml", ".toml", "package.json")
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


def code_files(context: Context, tree: str, command: Sequence[str]) -> list[str]:
    """A tree's files, but for those that may only say how and where a command runs."""
    words = " ".join(command)
    return [
        path
        for path in Tree(objectstore.reader(context.repo), tree).files()
        if not path.endswith(_LAUNCH_FILES) and not re.search(rf"\b{re.escape(path)}\b", words)
    ]


def _source_of(path: str) -> str:
    """Python opens a module's cached bytecode in place of its source."""
    return re.sub(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$", r"/\1.py", path)


def _has_installed_copy(scratch: Scratch, path: str, installed: list[str]) -> bool:
    if languages.of(path) is languages.named("python"):
        ending = f"-packages/{_import_path(scratch, path)}"
        return any(read.endswith(ending) for read in installed)
    # pnpm names its copy of a workspace's package after that package's folder.
    copies = ["file+" + folder.replace("/", "+") for folder in files.parents(path)]
    pattern = "|".join(re.escape(copy) + "[/_]" for copy in copies)
    if not copies or languages.of(path) is None:
        return False
    return any(re.search(pattern, read) for read in installed)


def _import_path(scratch: Scratch, path: str) -> str:
    """A module's path from the folder that holds its outermost package."""
    for folder in files.parents(path):
        if os.path.exists(f"{scratch.repo.root}/{folder}/__init__.py"):
            return os.path.relpath(path, os.path.dirname(folder) or ".")
    return path.removeprefix("src/")


def _absolute_go_module(scratch: Scratch, cwd: str) -> str | None:
    """Go has no witness. Only an absolute path in a manifest can lead it out of the folder."""
    changed = [path for path in scratch.differing if languages.of(path) is languages.named("go")]
    inner = os.path.relpath(cwd, scratch.root)
    for folder in (".", *files.parents(inner), inner) if changed else ():
        for name in _GO_MANIFESTS:
            content = os.fsdecode(system.read_file(f"{scratch.root}/{folder}/{name}") or b"")
            if scratch.moved(content) != content:
                return f"{name} names the working tree by its absolute path"
    return None
