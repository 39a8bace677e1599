"""Whether the code that a run loaded really came from the scratch folder.

A file from elsewhere does no harm if the tree on show has the same content for it. So each check
starts from the paths in which that tree differs from the working tree.
"""

import os
import re
from collections.abc import Sequence

from heal_check import languages, text
from heal_check.changes import objectstore
from heal_check.context import Context
from heal_check.execution.scratch.folder import Scratch
from heal_check.git.tree import Tree
from heal_check.languages.toolchain import Loaded

_LAUNCH_FILES = ("Makefile", "justfile", ".mk", ".sh", ".yml", ".yaml", ".toml")


def find(scratch: Scratch, cwd: str) -> str | None:
    """What the run took from the working tree or from an installed copy, if anything."""
    toolchains = languages.toolchains()
    opened = scratch.reads()
    for toolchain in toolchains:
        opened = {toolchain.source_of(path) for path in opened}
    real = {os.path.realpath(path) for path in opened}
    differing = sorted(scratch.differing)
    for path in differing:
        if f"{scratch.repo.root}/{path}" not in real:
            continue
        if not any(toolchain.is_read_for_settings(path) for toolchain in toolchains):
            return f"{text.name(path)} was read from the working tree"
    for language in languages.LANGUAGES:
        own = [path for path in differing if languages.of(path) is language]
        loaded = Loaded(real, own, os.path.relpath(cwd, scratch.root))
        if problem := language.toolchain().foreign_code(loaded, scratch.folders):
            return problem
    return None


def code_files(context: Context, tree: str, command: Sequence[str]) -> list[str]:
    """A tree's files, but for those that may only say how and where a command runs."""
    words = " ".join(command)
    launch_files = (*_LAUNCH_FILES, *languages.RUNNER_CONFIGS)
    return [
        path
        for path in Tree(objectstore.reader(context.repo), tree).files()
        if not path.endswith(launch_files) and not re.search(rf"\b{re.escape(path)}\b", words)
    ]
