"""Where Node's packages are installed, and what shows that they have changed."""

import os
from collections.abc import Iterator, Mapping, Sequence

from heal_check import system, text

# What an installer writes afresh each time.
_STAMPS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def likely_sites(root: str, program: str, environ: Mapping[str, str]) -> list[str]:
    return []  # Node finds packages by the working folder alone.


def installed(root: str, folder: str, sites: Sequence[str]) -> tuple[list[str], list[str]]:
    names = []
    stamps = []
    for modules in _searched(root, folder):
        # Runners keep their caches in dot folders here, so the folder's own time says nothing.
        packages = [name for name in system.list_folder(modules) if not name.startswith(".")]
        if packages:
            names += [*packages, text.digest(system.read_file(f"{modules}/.package-lock.json"))]
            stamps += [f"{modules}/{name}" for name in (*_STAMPS, *packages)]
        # Yarn's Plug'n'Play installs one script in place of that folder.
        script = f"{os.path.dirname(modules)}/.pnp.cjs"
        if os.path.exists(script):
            stamps.append(script)
    return names, stamps


def _searched(root: str, folder: str) -> Iterator[str]:
    """Where Node looks for packages, from a folder up to the top of the repository."""
    while folder.startswith(root):
        yield f"{folder}/node_modules"
        if folder == root:
            return
        folder = os.path.dirname(folder)
