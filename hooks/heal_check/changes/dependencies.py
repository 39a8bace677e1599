"""Installed dependencies. `pip install` and `npm install` are real fixes, though git sees neither."""

import os
from collections.abc import Iterable, Mapping

from heal_check import system, text

_NODE_STAMPS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def guess_sites(root: str, program: str, environ: Mapping[str, str]) -> list[str]:
    """Where a command's Python packages probably are, when no probe has said."""
    programs = (system.find_program(name, environ) for name in (program, "python", "python3"))
    prefixes = {
        os.path.dirname(os.path.dirname(os.path.abspath(path))) for path in programs if path
    }
    prefixes.update((f"{root}/.venv", f"{root}/venv", os.path.expanduser("~/.local")))
    prefixes.update(environ[name] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if environ.get(name))
    for prefix in list(prefixes):
        if os.path.isdir(f"{prefix}/shims"):  # pyenv
            prefixes.update(
                f"{prefix}/versions/{version}"
                for version in system.list_folder(f"{prefix}/versions")
            )
    return [
        f"{prefix}/lib/{version}/{folder}"
        for prefix in sorted(prefixes)
        if prefix not in ("/", "")
        for version in _pythons(prefix)
        for folder in ("site-packages", "dist-packages")
    ]


def _pythons(prefix: str) -> list[str]:
    return [name for name in system.list_folder(f"{prefix}/lib") if name.startswith("python3")]


def fingerprint(root: str, folder: str, sites: Iterable[str]) -> tuple[str, str]:
    """Digests of what is installed, which is the same on any machine, and of when, which catches a reinstall."""
    names, times = [], []
    for site in sites:
        for name in system.list_folder(site):
            if name != "__pycache__":
                names.append(name)
                if name.endswith((".dist-info", ".pth", ".py")):
                    times.append(_time(f"{site}/{name}"))
    while folder.startswith(root):
        modules = f"{folder}/node_modules"
        # Runners keep their caches in dot folders here, so the folder's own time says nothing.
        if packages := [name for name in system.list_folder(modules) if name[0] != "."]:
            names += [*packages, text.digest(system.read_file(f"{modules}/.package-lock.json"))]
            times += (_time(f"{modules}/{name}") for name in (*_NODE_STAMPS, *packages))
        if folder == root:
            break
        folder = os.path.dirname(folder)
    return text.digest(*sorted(names)), text.digest(*times)


def _time(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
