"""Finds the repository and runs git in it."""

from __future__ import annotations

import os

from heal_check import system
from heal_check.errors import Unreachable, UsageError
from heal_check.home import Home

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
"""git sets these for its hooks. They would aim every later call to git at the hook's repository."""

_PLACES = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")


def plain_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in HOOK_VARIABLES}


class GitError(Unreachable):
    """A git command failed."""


class Repo:
    def __init__(self, start: str = ".") -> None:
        self.env = plain_environment()
        self.root, self.git_dir, self.common_dir, self.object_format = _locate(start, self.env)
        main_root = self.root
        if self.git_dir != self.common_dir and os.path.basename(self.common_dir) == ".git":
            main_root = os.path.dirname(self.common_dir)  # This is a linked worktree.
        self.home = Home(self.root, main_root)

    def command(self, *args: str) -> list[str]:
        return ["git", "-C", self.root, *args]

    def git(
        self,
        *args: str,
        env: Mapping[str, str] | None = None,
        data: bytes = b"",
        meanwhile: Callable[[], object] | None = None,
    ) -> bytes:
        """git's output. Raises GitError. `meanwhile` is called while git is at work."""
        variables = {**self.env, **(env or {})}
        code, out, err = system.capture(self.command(*args), variables, data, meanwhile)
        if code:
            raise GitError(
                f"git failed in {self.root}: {_reason(err)}. "
                "Check the repository with `git status`."
            )
        return out

    def ask(self, *args: str, env: Mapping[str, str] | None = None) -> str | None:
        """git's answer as text, or None if it has none."""
        code, out, _ = system.capture(self.command(*args), env or self.env)
        return None if code else os.fsdecode(out).rstrip("\n")

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names."""
        commit = f"{revision}^{{commit}}"
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", commit)

    def read(self, path: str) -> bytes | None:
        return system.read_file(f"{self.root}/{path}")

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)


def _locate(start: str, env: Mapping[str, str]) -> list[str]:
    """The top folder, the git folder, the folder that worktrees share, and the object format."""
    command = ["git", "-C", start, "rev-parse", *_PLACES, "--show-object-format"]
    try:
        code, out, err = system.capture(command, env)
    except FileNotFoundError:
        raise Unreachable("git is not on PATH. Install git 2.31 or later.") from None
    if code:
        raise UsageError(
            f"{os.path.abspath(start)} is not in a git working tree ({_reason(err)}). "
            "Change to your project's folder, or run `git init`."
        )
    return os.fsdecode(out).split("\n")[:4]


def _reason(errors: bytes) -> str:
    lines = errors.decode(errors="replace").strip().splitlines() or ["no message"]
    fatal = [line.removeprefix("fatal: ") for line in lines if line.startswith("fatal: ")]
    return (fatal or lines)[0]
