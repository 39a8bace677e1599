"""Which commands write to the log, the records or the baseline, or remove the git hooks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from heal_check.agents.committing import Git
from heal_check.agents.shell import Simple

_PROTECTED = (
    r"/\.heal(?:/?$|/(?:attempts[^/]*|baseline|quarantine(?:/.*)?|heal|identity|salt|[^/]*\*.*)$)"
)
_HOOKS = r"/\.git/hooks(?:/?$|/(?:pre-commit|pre-merge-commit|prepare-commit-msg|pre-push|\*)$)"
_CHANGE_ALL = (
    "rm",
    "mv",
    "tee",
    "truncate",
    "touch",
    "unlink",
    "shred",
    "rmdir",
    "chmod",
    "sponge",
    "ed",
    "patch",
)
_CHANGE_LAST = ("cp", "ln", "install", "rsync")
_SCRIPT_WRITES = r"""write|unlink|remove|rmtree|rmSync|truncate|append|rename|['"][wa]\+?b?['"]"""


def protected(paths: Iterable[str], cwd: str, pattern: str = _PROTECTED) -> str | None:
    """The first path that is heal's to write."""
    full = ((path, os.path.join(cwd, path)) for path in paths if path)
    return next(
        (
            path
            for path, f in full
            if re.search(pattern, os.path.normpath(f)) or re.search(pattern, os.path.realpath(f))
        ),
        None,
    )


def written(simple: Simple, git: Git | None) -> str | None:
    """What the command would change that only heal should."""
    operands = [word for word in simple.arguments if not word.startswith("-")]
    in_place = simple.program in ("sed", "perl") and any(
        re.match(r"-\w*i|--in-place", word) for word in simple.arguments
    )
    targets = list(simple.writes)
    if (
        simple.program in _CHANGE_ALL
        or in_place
        or (simple.program == "find" and "-delete" in simple.arguments)
    ):
        targets += operands if simple.program != "chmod" or "+x" not in operands else ()
    elif simple.program in _CHANGE_LAST:
        targets += operands[-1:]
    elif simple.program == "dd":
        targets += (word[3:] for word in operands if word.startswith("of="))
    elif simple.program in ("python", "node", "ruby", "perl"):
        scripts = (word for word in operands if re.search(_SCRIPT_WRITES, word))
        targets += (
            path for script in scripts for path in re.findall(r"[\w./-]*\.heal\b[\w./-]*", script)
        )
    elif git and git.action in ("rm", "mv"):
        return protected(git.operands, git.cwd)
    elif git and _removes_ignored_files(git):
        return ".heal (name the paths to remove, or use git clean -x -e .heal)"
    return protected(targets, simple.cwd) or protected(targets, simple.cwd, _HOOKS)


def _removes_ignored_files(git: Git) -> bool:
    everywhere = all(
        operand in (".", "push", "save") or ".heal" in operand for operand in git.operands
    ) and os.path.isdir(f"{git.cwd}/.heal")
    if git.action == "clean":
        return (
            everywhere
            and bool({"-x", "-X"} & {*git.flags})
            and {"-n", "--dry-run"}.isdisjoint(git.flags)
            and not (
                "-x" in git.flags
                and {".heal", ".heal/", "/.heal", "--exclude=.heal"} & {*git.arguments}
            )
        )
    return everywhere and git.action == "stash" and bool({"-a", "--all"} & {*git.flags})
