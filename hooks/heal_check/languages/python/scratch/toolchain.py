"""Virtual environments, editable installs and bytecode, in a scratch folder."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence

from heal_check import paths, text
from heal_check.languages.python.scratch import virtual_envs
from heal_check.languages.toolchain import Folders, Loaded, Toolchain

_WITNESS = os.path.join(os.path.dirname(__file__), "witness")


class PythonToolchain(Toolchain):
    def install_witness(self, folders: Folders) -> None:
        for name in ("heal_check_witness.py", "sitecustomize.py"):
            shutil.copy(f"{_WITNESS}/{name}", folders.witnesses)

    def variables(self, environ: Mapping[str, str], folders: Folders) -> dict[str, str]:
        search_path = filter(None, (folders.witnesses, environ.get("PYTHONPATH")))
        return {
            "PYTHONPATH": ":".join(search_path),
            # Two versions of a file can have one size and one second, and then one .pyc.
            "PYTHONDONTWRITEBYTECODE": "1",
            # The dependencies are borrowed, so a launcher must not bring them up to date.
            "UV_NO_SYNC": "1",
        }

    def is_installation(self, folder: str) -> bool:
        return virtual_envs.is_environment(folder) or os.path.isdir(f"{folder}/conda-meta")

    def imitate(self, real: str, copy: str, folders: Folders) -> None:
        if virtual_envs.is_environment(real):
            virtual_envs.imitate(real, copy, folders.witnesses)
        else:
            # conda writes the environment's own path into its binaries.
            os.symlink(real, copy)

    def active_installation(
        self, environ: Mapping[str, str], sites: Sequence[str]
    ) -> tuple[str, str] | None:
        # Poetry and Pipenv name an environment after the project's path, unless one is active.
        prefixes = [os.path.normpath(f"{site}/../../..") for site in sites]
        for prefix in (environ.get("VIRTUAL_ENV"), *prefixes):
            if prefix and virtual_envs.is_environment(prefix):
                return "VIRTUAL_ENV", prefix
        return None

    def source_of(self, opened: str) -> str:
        return re.sub(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$", r"/\1.py", opened)

    def foreign_code(self, loaded: Loaded, folders: Folders) -> str | None:
        installed = [
            path
            for path in loaded.files
            if "-packages/" in path and not paths.is_inside(path, folders.scratch)
        ]
        for path in loaded.differing:
            if f"{folders.scratch}/{path}" in loaded.files:
                continue
            ending = f"-packages/{_import_path(folders.working, path)}"
            if any(copy.endswith(ending) for copy in installed):
                return f"{text.name(path)} was loaded from an installed copy of the project"
        return None


def _import_path(root: str, path: str) -> str:
    """A module's path from the folder that holds its outermost package."""
    for folder in paths.parents(path):
        if os.path.exists(f"{root}/{folder}/__init__.py"):
            return os.path.relpath(path, os.path.dirname(folder) or ".")
    return path.removeprefix("src/")
