"""Which commands write to the log, the records or the baseline, or remove the git hooks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from heal_check.agents.commands.committing import Git
from heal_check.agents.commands.shell import Simple
from heal_check.install.git_hooks import STAGES

_PROTECTED = (
    r"/\.heal(?:/?$|/(?:attempts[^/]*|baseline|quarantine(?:/.*)?|heal|identity|salt|[^/]*\*.*)$)"
)
_HOOKS = rf"/\.git/(?:heal-)?hooks(?:/?$|/(?:{'|'.join(STAGES)}|\*)$)"
_CHANGE_ALL = (
    *("rm", "mv", "tee", "truncate", "touch", "unlink", "shred", "rmdir", "chmod", "sponge"),
    *("ed", "patch"),
)
_CHANGE_LAST = ("cp", "ln", "install", "rsync")
_INTERPRETERS = ("python", "node", "ruby", "perl")

_PATH_IN_SCRIPT = r"""["'](?:>>?\s*)?([\w./-]*\.heal\b[\w./*-]*)["']"""
_MODE = r"""["'](?:[wax][bt+]*|r[bt]?\+b?)["']"""
# What a script does with a path, for which PATH stands.
_SCRIPT_WRITES = (
    rf"\bopen(?:Sync)?\(\s*(?:Path\()?PATH\)?\s*,\s*(?:\w+\s*=\s*)?{_MODE}",
    r"\b(?:(?:write|append)File(?:Sync)?|File\.write|File\.delete|createWriteStream)\(\s*PATH",
    r"\b(?:remove|rmtree|(?:rm|rm_rf|rmdir|unlink|truncate|rename)(?:Sync)?)[( ]\s*PATH",
    r"\b(?:os\.(?:replace|rename)|shutil\.move)\((?:[^,()]*,)?\s*PATH",
    r"\b(?:shutil\.copy\w*|copyFileSync|renameSync)\([^,()]*,\s*PATH",
    rf"PATH\)?\.(?:write_text|write_bytes|unlink|touch|rename|rmdir|open\(\s*{_MODE})",
    r"""["']>>?["']\s*,\s*PATH""",
)


def protected(paths: Iterable[str], cwd: str, pattern: str = _PROTECTED) -> str | None:
    """The first path that is heal's to write."""
    for path in filter(None, paths):
        full = os.path.join(cwd, path)
        if re.search(pattern, os.path.normpath(full)) or re.search(pattern, os.path.realpath(full)):
            return path
    return None


def written(simple: Simple, git: Git | None) -> str | None:
    """What the command would change that only heal should."""
    if git and git.action in ("rm", "mv"):
        return protected(git.operands, git.cwd)
    if git and _removes_ignored_files(git):
        return ".heal (name the paths to remove, or use git clean -x -e .heal)"
    targets = [*simple.writes, *_changed_operands(simple)]
    return protected(targets, simple.cwd) or protected(targets, simple.cwd, _HOOKS)


def _changed_operands(simple: Simple) -> list[str]:
    program = simple.program
    operands = [word for word in simple.arguments if not word.startswith("-")]
    if program == "chmod" and "+x" in operands:
        return []
    if program in _CHANGE_ALL or (program == "find" and "-delete" in simple.arguments):
        return operands
    is_in_place = any(re.match(r"-\w*i|--in-place", word) for word in simple.arguments)
    if program in ("sed", "perl") and is_in_place:
        return operands
    if program in _CHANGE_LAST:
        return operands[-1:]
    if program == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    if program in _INTERPRETERS:
        return [path for script in (*operands, simple.input) for path in _written_by(script)]
    return []


def _written_by(script: str) -> Iterator[str]:
    """The paths under `.heal` that a script writes to, by name or through a variable."""
    for found in re.finditer(_PATH_IN_SCRIPT, script):
        literal = re.escape(found[0])
        variables = re.findall(rf"(\w+)\s*=\s*(?:[\w.]*Path\()?{literal}", script)
        spellings = "|".join([literal, *(rf"\b{name}\b" for name in variables)])
        patterns = (write.replace("PATH", f"(?:{spellings})") for write in _SCRIPT_WRITES)
        is_opened_to_write = found[0][1] == ">"  # Perl puts the mode before the path.
        if is_opened_to_write or any(re.search(pattern, script) for pattern in patterns):
            yield found[1]


def _removes_ignored_files(git: Git) -> bool:
    is_everywhere = all(word in (".", "push", "save") or ".heal" in word for word in git.operands)
    if not is_everywhere or not os.path.isdir(f"{git.cwd}/.heal"):
        return False
    if git.action == "stash":
        return bool(git.flags & {"-a", "--all"})
    if git.action != "clean" or git.flags & {"-n", "--dry-run"}:
        return False
    if "-x" in git.flags:
        return {".heal", ".heal/", "/.heal", "--exclude=.heal"}.isdisjoint(git.arguments)
    return "-X" in git.flags  # With -X, an excluded path is one more to remove.
