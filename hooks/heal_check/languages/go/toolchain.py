"""Go modules in a scratch folder."""

from heal_check.languages.toolchain import Folders, Loaded, Toolchain, absolute_manifest


class GoToolchain(Toolchain):
    def foreign_code(self, loaded: Loaded, folders: Folders) -> str | None:
        return absolute_manifest(("go.mod", "go.work"), loaded, folders)
