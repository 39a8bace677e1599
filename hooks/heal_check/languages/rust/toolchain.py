"""Cargo in a scratch folder."""

import os
from collections.abc import Mapping

from heal_check.languages.toolchain import Folders, Loaded, Toolchain, absolute_manifest


class CargoToolchain(Toolchain):
    def variables(self, environ: Mapping[str, str], folders: Folders) -> dict[str, str]:
        # Cargo takes two copies of a workspace for one, and goes by the times of their files. In a
        # folder that they shared, the working tree would later run what another tree had built.
        target = f"{folders.scratch}/target"
        return {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target}

    def is_build_cache(self, folder: str) -> bool:
        return os.path.exists(f"{folder}/.rustc_info.json")

    def foreign_code(self, loaded: Loaded, folders: Folders) -> str | None:
        return absolute_manifest(("Cargo.toml",), loaded, folders)
