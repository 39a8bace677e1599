"""The package scripts that npm, its likes and the monorepo tools run."""

from __future__ import annotations

import glob
import json
import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

from heal_check import system, text
from heal_check.agents.commands.indirect import leading_options
from heal_check.agents.commands.tasks import Task, nearest, read_call, table
from heal_check.errors import UsageError
from heal_check.install.typed import exports

_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_FLAGS = ("--workspace", "--filter", "-F", "--scope", "-p", "--projects")
_ALL_FLAGS = ("-r", "--recursive", "-ws", "--workspaces")
_OTHER_FLAGS = ("--loglevel", "--reporter", "--workspace-concurrency", "--include", "--exclude")
_VALUED = " ".join((*_FOLDER_FLAGS, *_FILTER_FLAGS, *_OTHER_FLAGS))
_RUN = ("run", "run-script")
_TEST_ALIASES = ("test", "t", "tst")
# These mean the package manager's own command, even where a script has the name.
_BUILT_IN = ("add", "install", "i", "remove", "exec", "dlx", "update", "why", "list", "publish")
_TURBO_VALUED = "--concurrency --log-order --output-logs --env-mode --cache --cache-dir --ui"
_TURBO_COMMANDS = ("watch", "prune", "ls", "gen", "generate", "query", "daemon")


def manager(program: str, arguments: Sequence[str], cwd: str) -> list[Task]:
    """npm, pnpm, yarn or bun."""
    # To npm, -w names a workspace. To pnpm it is a switch.
    short = ("-w",) if program == "npm" else ()
    call = read_call(arguments, " ".join((_VALUED, *short)))
    folder = call.folder(cwd, *_FOLDER_FLAGS)
    filters = call.values(*_FILTER_FLAGS, *short)
    words = call.operands
    if words[:1] == ["workspace"]:
        filters = words[1:2]
        words = words[2:]
    elif words[:1] == ["workspaces"]:
        filters = ["*"]
        words = [word for word in words[1:] if word != "foreach"]
    elif call.values(*_ALL_FLAGS) and not filters:
        filters = ["*"]
    name = _script_name(program, words, has_filter=bool(filters))
    if not name:
        return []
    folders = [folder]
    if filters:
        folders = _workspaces(folder, filters)
    found = _scripts(name, folders)
    if not found and name == "test":
        return [Task(name, "", folder)]
    if not found and call.operands[:1] == ["workspace"]:  # It names a program, then.
        return [Task("", shlex.join(arguments[arguments.index(name) :]), folder)]
    return found


def node(arguments: Sequence[str], cwd: str) -> list[Task]:
    """`node --run`. After a script's name, that option would be the script's."""
    options, _ = leading_options(arguments, lambda flag: flag == "--run")
    name = options.get("--run")
    if not name:
        return []
    return _scripts(name, [cwd]) or [Task(name, "", cwd)]


def concurrently(arguments: Sequence[str], cwd: str) -> list[Task]:
    """Each operand is a command, in which `npm:unit` is short for `npm run unit`."""
    valued = ("-n", "--names", "-c", "--prefix-colors", "-p", "--prefix", "-s", "--success")
    _, commands = leading_options(arguments, lambda flag: flag in valued)
    return [Task("", re.sub(r"^(?:npm|pnpm|yarn|bun):", "run-s ", each), cwd) for each in commands]


def run_all(arguments: Sequence[str], cwd: str) -> list[Task]:
    """npm-run-all, which takes patterns for the names of scripts."""
    folder, content = nearest(cwd, ["package.json"])
    patterns = read_call(arguments, "").operands
    return [
        Task(name, str(body), folder)
        for name, body in table(_manifest(content), "scripts").items()
        if any(fnmatch(name, pattern) for pattern in patterns)
    ]


def turbo(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, f"{_VALUED} {_TURBO_VALUED}")
    action = "".join(call.operands[:1])
    if call.values("--dry", "--dry-run", "--graph") or action in _TURBO_COMMANDS:
        return []
    names = [word.rpartition("#")[2] for word in call.operands if word != "run"]
    found = _across(names, call.folder(cwd, "--cwd"), call.values(*_FILTER_FLAGS))
    # It passes on only the variables that its config lists.
    return [task._replace(sets=(exports.SWITCH,)) for task in found]


def nx(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, f"{_VALUED} -t --target --targets --base --head -c")
    action, *rest = call.operands or [""]
    if call.values("--graph"):
        return []
    if action in ("run-many", "affected"):
        targets = _listed(arguments, "-t", "--target", "--targets")
        return _across(targets, cwd, _listed(arguments, "-p", "--projects"))
    if action.startswith("affected:"):
        return _across([action.removeprefix("affected:")], cwd, [])
    if action == "run" and rest:
        project, _, target = rest[0].partition(":")
        # What follows a further colon is part of the target's name, or else a configuration.
        named = _scripts(target, _workspaces(cwd, [project]))
        return named or _across([target.partition(":")[0]], cwd, [project])
    return _across([action], cwd, rest[:1])


def lerna(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, f"{_VALUED} --since --concurrency --ignore")
    action, *rest = call.operands or [""]
    if action == "exec":
        if "--" in arguments:
            rest += arguments[arguments.index("--") + 1 :]
        return [Task("", shlex.join(rest), cwd)]
    if action != "run" or not rest:
        return []
    return _across(rest[0].split(","), cwd, call.values("--scope"))


def _listed(arguments: Sequence[str], *flags: str) -> list[str]:
    """The values of an option of nx, which may be divided by commas or by spaces."""
    values = []
    is_inside = False
    for word in arguments:
        if word.startswith("-"):
            flag, _, word = word.partition("=")
            is_inside = flag in flags
        if is_inside and word:
            values += word.split(",")
    return values


def _script_name(program: str, words: list[str], *, has_filter: bool) -> str:
    if not words:
        return ""
    if words[0] in _RUN:
        return "".join(words[1:2])
    if program == "bun" and words[0] in ("test", "build") and not has_filter:
        return ""
    if words[0] in _TEST_ALIASES:
        return "test"
    if program == "npm" or words[0] in _BUILT_IN:
        return ""
    return words[0]


def _across(names: Sequence[str], cwd: str, filters: Sequence[str]) -> list[Task]:
    """The scripts of these names in the workspaces. One that none has is known by name alone."""
    folders = _workspaces(cwd, filters or ["*"])
    return [task for name in names for task in _scripts(name, folders) or [Task(name, "", cwd)]]


def _scripts(name: str, folders: Sequence[str]) -> list[Task]:
    found = []
    for start in folders:
        folder, content = nearest(start, ["package.json"])
        if body := table(_manifest(content), "scripts").get(name):
            found.append(Task(name, str(body), folder))
    return found


def _workspaces(cwd: str, filters: Sequence[str]) -> list[str]:
    """The folders of the workspaces whose name or path matches a filter, and none with a `!`."""
    top, patterns = _workspace_patterns(cwd)
    wanted = [_glob(each) for each in filters if not each.startswith("!")] or ["*"]
    unwanted = [_glob(each[1:]) for each in filters if each.startswith("!")]
    folders = []
    for file in _manifests(top, patterns):
        path = os.path.normpath(os.path.dirname(file))
        content = text.decode(system.read_file(f"{top}/{file}") or b"")
        name = str(_manifest(content).get("name", ""))
        spellings = (path, name, name.rpartition("/")[2])
        if _any_matches(spellings, wanted) and not _any_matches(spellings, unwanted):
            folders.append(f"{top}/{path}")
    return folders


def _glob(selector: str) -> str:
    """A filter, without what adds a package's dependencies or keeps only changed packages."""
    bare = re.sub(r"\[.*]|\^?\.\.\.\^?|[{}]", "", selector)
    return os.path.normpath(bare or "*")


def _any_matches(names: Sequence[str], globs: Sequence[str]) -> bool:
    return any(fnmatch(name, each) for name in names for each in globs)


def _manifests(top: str, patterns: Sequence[str]) -> list[str]:
    """`**` is followed two folders deep, since a full search would wander through node_modules."""
    shallow = {pattern.replace("**", depth) for pattern in patterns for depth in ("*", "*/*")}
    files = []
    for pattern in sorted(shallow):
        files += sorted(glob.glob(os.path.join(pattern, "package.json"), root_dir=top))
    return files


def _workspace_patterns(cwd: str) -> tuple[str, list[str]]:
    top, content = nearest(cwd, ["pnpm-workspace.yaml"])
    if content:
        return top, re.findall(r"""(?m)^\s*-\s*["']?([^\s"'#!]+)""", content)
    top, content = nearest(cwd, ["package.json"])
    listed = _manifest(content).get("workspaces") or []
    if isinstance(listed, dict):
        listed = listed.get("packages", [])
    return top, [str(pattern) for pattern in listed] or ["packages/*"]


def _manifest(content: str) -> dict[str, Any]:
    try:
        manifest = json.loads(content or "{}")
    except ValueError:
        return _with_comments(content)
    return table(manifest)


def _with_comments(content: str) -> dict[str, Any]:
    """Bun allows them, and trailing commas too."""
    from heal_check.install import json_text

    try:
        return json_text.load("package.json", text.raw(content))
    except UsageError:
        return {}
