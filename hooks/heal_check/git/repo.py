"""Finds the repository and runs git in it."""

from __future__ import annotations

import os

from heal_check import system
from heal_check.errors import Unreachable, UsageError
from heal_check.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# git sets these for its hooks. They would aim every later git call, in any repository, at the hook's.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def plain_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in HOOK_VARIABLES}


class GitError(Unreachable):
    """A git command failed."""


class Repo:
    def __init__(self, start: str = ".") -> None:
        self.env = plain_environment()
        query = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ]
        try:
            code, out, err = system.capture(
                ["git", "-C", start, *query, "--show-object-format"], self.env
            )
        except FileNotFoundError:
            raise Unreachable("git is not on PATH. Install git 2.31 or later.") from None
        if code:
            raise UsageError(
                f"{os.path.abspath(start)} is not in a git working tree ({_reason(err)}). "
                "Change to your project's folder, or run `git init`."
            )
        self.root, self.git_dir, self.common_dir, self.object_format = os.fsdecode(out).split("\n")[
            :4
        ]
        linked = self.git_dir != self.common_dir and os.path.basename(self.common_dir) == ".git"
        self.home = Home(self.root, os.path.dirname(self.common_dir) if linked else self.root)

    def command(self, *args: str) -> list[str]:
        return ["git", "-C", self.root, *args]

    def git(self, *args: str, env: Mapping[str, str] | None = None, data: bytes = b"") -> bytes:
        code, out, err = system.capture(self.command(*args), {**self.env, **(env or {})}, data)
        if code:
            raise GitError(
                f"git failed in {self.root}: {_reason(err)}. Check the repository with `git status`."
            )
        return out

    def ask(self, *args: str, env: Mapping[str, str] | None = None) -> str | None:
        """git's answer as text, or None if it has none."""
        code, out, _ = system.capture(self.command(*args), env or self.env)
        return None if code else os.fsdecode(out).rstrip("\n")

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names."""
        return self.ask(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        )

    def read(self, path: str) -> bytes | None:
        return system.read_file(f"{self.root}/{path}")

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)


def _reason(errors: bytes) -> str:
    lines = errors.decode(errors="replace").strip().splitlines() or ["no message"]
    return next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix(
        "fatal: "
    )
