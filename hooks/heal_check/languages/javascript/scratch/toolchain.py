"""Installed packages, workspaces and build scripts, in a scratch folder."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence

from heal_check import paths, system, text
from heal_check.languages.javascript.scratch import node_modules, plug_n_play
from heal_check.languages.toolchain import Build, Folders, Loaded, Toolchain

_WITNESS = "witness.cjs"
_SCRIPTS = (".js", ".mjs", ".cjs")
_COMPONENTS = (".vue", ".svelte")


class NodeToolchain(Toolchain):
    def __init__(self, source_suffixes: Sequence[str]) -> None:
        self._sources = (*source_suffixes, *_COMPONENTS)

    def install_witness(self, folders: Folders) -> None:
        shutil.copy(os.path.join(os.path.dirname(__file__), _WITNESS), folders.witnesses)

    def variables(self, environ: Mapping[str, str], folders: Folders) -> dict[str, str]:
        witness = json.dumps(f"{folders.witnesses}/{_WITNESS}", ensure_ascii=False)
        return {
            "NODE_OPTIONS": f"--require {witness} {environ.get('NODE_OPTIONS', '')}".strip(),
            # The dependencies are borrowed, so pnpm must not bring them up to date.
            "npm_config_verify_deps_before_run": "false",
            "pnpm_config_verify_deps_before_run": "false",
        }

    def is_installation(self, folder: str) -> bool:
        return os.path.basename(folder) == node_modules.NAME and os.path.isdir(folder)

    def imitate(self, real: str, copy: str, folders: Folders) -> None:
        node_modules.imitate(real, copy, folders)

    def relocated(self, path: str, folders: Folders) -> bytes | None:
        if os.path.basename(path) in plug_n_play.FILES:
            return plug_n_play.relocated(path, folders)
        return None

    def is_read_for_settings(self, path: str) -> bool:
        return os.path.basename(path) == "package.json"

    def foreign_code(self, loaded: Loaded, folders: Folders) -> str | None:
        # pnpm names its copy of a workspace's package after that package's folder.
        copies = [path for path in loaded.files if "file+" in path]
        for path in loaded.differing:
            if f"{folders.scratch}/{path}" in loaded.files:
                continue
            for folder in paths.parents(path):
                name = re.escape("file+" + folder.replace("/", "+"))
                if any(re.search(f"{name}[/_]", copy) for copy in copies):
                    return f"{text.name(path)} was loaded from an installed copy of the project"
        return None

    def bundled_from(self, built: str) -> tuple[str, ...]:
        if built.endswith(_SCRIPTS):
            return self._sources
        return ()

    def build(self, folder: str, folders: Folders) -> Build | None:
        content = system.read_file(f"{folders.scratch}/{folder}/package.json") or b"{}"
        try:
            has_script = "build" in json.loads(text.decode(content))["scripts"]
        except (ValueError, KeyError, TypeError):
            return None
        if not has_script:
            return None
        # Under Plug'n'Play only Yarn can find a script's programs. Elsewhere npm can too.
        for above in (".", *paths.parents(folder), folder):
            if os.path.exists(f"{folders.scratch}/{above}/{plug_n_play.SCRIPT}"):
                return Build(["yarn", "run", "build"], folder)
        return Build(["npm", "run", "build"], folder)
