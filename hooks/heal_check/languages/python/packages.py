"""Where Python's packages are installed, and what shows that they have changed."""

import os
from collections.abc import Iterator, Mapping, Sequence

from heal_check import system

# What an installer writes afresh each time.
_STAMPS = (".dist-info", ".pth", ".py")


def likely_sites(root: str, program: str, environ: Mapping[str, str]) -> list[str]:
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


def installed(root: str, folder: str, sites: Sequence[str]) -> tuple[list[str], list[str]]:
    names = []
    stamps = []
    for site in sites:
        for name in system.list_folder(site):
            if name != "__pycache__":
                names.append(name)
            if name.endswith(_STAMPS):
                stamps.append(f"{site}/{name}")
    return names, stamps
