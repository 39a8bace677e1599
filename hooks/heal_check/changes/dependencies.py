"""Installed dependencies. `pip install` and `npm install` are real fixes that git does not see."""

import os
from collections.abc import Iterable, Iterator, Mapping

from heal_check import system, text

# What an installer writes afresh each time.
_SITE_STAMPS = (".dist-info", ".pth", ".py")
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
        if os.path.isdir(f"{prefix}/shims"):  # A version manager, such as pyenv.
            versions = system.list_folder(f"{prefix}/versions")
            prefixes.update(f"{prefix}/versions/{version}" for version in versions)
    return [site for prefix in sorted(prefixes - {"/", ""}) for site in _sites(prefix)]


def _sites(prefix: str) -> Iterator[str]:
    for name in system.list_folder(f"{prefix}/lib"):
        if name.startswith("python3"):
            yield f"{prefix}/lib/{name}/site-packages"
            yield f"{prefix}/lib/{name}/dist-packages"


def fingerprint(root: str, folder: str, sites: Iterable[str]) -> tuple[str, str]:
    """Digests of what is installed, and of when.

    The first is the same on any machine. The second catches a reinstall.
    """
    names = []
    times = []
    for site in sites:
        for name in system.list_folder(site):
            if name != "__pycache__":
                names.append(name)
            if name.endswith(_SITE_STAMPS):
                times.append(_time(f"{site}/{name}"))
    for modules in _node_folders(root, folder):
        # Runners keep their caches in dot folders here, so the folder's own time says nothing.
        packages = [name for name in system.list_folder(modules) if not name.startswith(".")]
        if packages:
            names += [*packages, text.digest(system.read_file(f"{modules}/.package-lock.json"))]
            times += [_time(f"{modules}/{name}") for name in (*_NODE_STAMPS, *packages)]
    return text.digest(*sorted(names)), text.digest(*times)


def _node_folders(root: str, folder: str) -> Iterator[str]:
    """Where Node looks for packages, from a folder up to the top of the repository."""
    while folder.startswith(root):
        yield f"{folder}/node_modules"
        if folder == root:
            return
        folder = os.path.dirname(folder)


def _time(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
