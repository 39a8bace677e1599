"""What a language's tools need in order to run another tree, in a scratch folder."""

import os
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from heal_check import paths, system


class Folders(NamedTuple):
    working: str
    """The top of the working tree."""
    scratch: str
    """The top of its counterpart, in which other trees are laid out."""
    witnesses: str
    """A witness is a script that runs inside each process of its language, and is kept here.

    It appends the path of each file that the process opens, and a NUL, to the file `read`. The file
    `roots` has the other two folders, with a NUL between them.
    """


class Loaded(NamedTuple):
    """What a run in the scratch folder loaded."""

    files: Set[str]
    """The real paths that the witnesses listed."""
    differing: Sequence[str]
    """The language's source files in which that tree differs from the working tree."""
    folder: str
    """Where the runner started, from the top."""


class Build(NamedTuple):
    command: list[str]
    folder: str


class Toolchain(Protocol):
    """A subclass overrides what its tools need. A language that needs nothing has `Plain`."""

    def install_witness(self, folders: Folders) -> None:
        """Put the language's witness in place, if it has one."""
        return None

    def variables(self, environ: Mapping[str, str], folders: Folders) -> dict[str, str]:
        """What to set, so that the witness starts and no tool writes outside the folder."""
        return {}

    def is_installation(self, folder: str) -> bool:
        """Whether an ignored folder holds installed dependencies."""
        return False

    def imitate(self, real: str, copy: str, folders: Folders) -> None:
        """Make a stand-in for an installation. It has the same packages, and is cheap to make."""
        os.symlink(real, copy)

    def active_installation(
        self, environ: Mapping[str, str], sites: Sequence[str]
    ) -> tuple[str, str] | None:
        """A variable that makes launchers use the tests' installation, and that one's folder.

        `sites` are the folders of packages that a probe reported.
        """
        return None

    def relocated(self, path: str, folders: Folders) -> bytes | None:
        """The content for the copy of an ignored file, if it has paths that would be wrong."""
        return None

    def is_build_cache(self, folder: str) -> bool:
        """Whether a folder that a run left may stay, since its tool notices every change."""
        return False

    def source_of(self, opened: str) -> str:
        """The source file for which a compiled one was opened. Any other path stays as it is."""
        return opened

    def is_read_for_settings(self, path: str) -> bool:
        """Whether tools read such a file from wherever they are installed, to no ill effect."""
        return False

    def foreign_code(self, loaded: Loaded, folders: Folders) -> str | None:
        """How the run got the project's code from elsewhere, such as an installed copy."""
        return None

    def bundled_from(self, built: str) -> tuple[str, ...]:
        """For a file in an ignored folder, the endings of the sources that may go into it."""
        return ()

    def build(self, folder: str, folders: Folders) -> Build | None:
        """How a folder of the scratch tree is built, if it has a script for that."""
        return None


class Plain(Toolchain):
    """For tools that build from the folder in which they start, and keep nothing in it."""


def absolute_manifest(names: Sequence[str], loaded: Loaded, folders: Folders) -> str | None:
    """A compiler has no witness. Only an absolute path in a manifest leads it out of the folder."""
    if not loaded.differing:
        return None
    for folder in (".", *paths.parents(loaded.folder), loaded.folder):
        for name in names:
            content = os.fsdecode(system.read_file(f"{folders.scratch}/{folder}/{name}") or b"")
            if paths.relocate(content, {folders.working: folders.scratch}) != content:
                return f"{name} names the working tree by its absolute path"
    return None
