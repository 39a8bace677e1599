"""heal's entry in `.pre-commit-config.yaml`. The file is edited as text, so its comments and layout stay."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import Any

import yaml

from heal_check import system, text
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.install import Edit, git_hooks, locating, restored

FILE = ".pre-commit-config.yaml"
_BLOCK = r"(?ms)^[ ]*# >>> heal-check\r?\n.*?# <<< heal-check\r?\n"
_HOOKS = {
    "heal-check": ("check", "pre-commit, pre-merge-commit, pre-push, manual"),
    "heal-no-bypass": ("hook prepare-commit-msg", "prepare-commit-msg"),
}


def program() -> str | None:
    """pre-commit or prek, on PATH or beside heal."""
    places = {"PATH": f"{os.environ.get('PATH', '')}:{os.path.dirname(sys.executable)}"}
    return system.find_program("pre-commit", places) or system.find_program("prek", places)


def hook_ids(content: str) -> list[str]:
    return [str(hook["id"]) for repo in _load(content)["repos"] for hook in repo.get("hooks", ())]


def plan(context: Context) -> list[Edit]:
    data = context.repo.read(FILE) or b""
    content = text.decode(data)
    settings, missing = _load(content), [hook for hook in _HOOKS if hook not in hook_ids(content)]
    types = list(settings.get("default_install_hook_types") or ["pre-commit"])
    wanted = list(dict.fromkeys([*types, *git_hooks.STAGES]))
    if not missing and wanted == types:
        return []
    edited = _with_entry(content.rstrip("\n") + "\n", missing) if missing else content
    top = [f"default_install_hook_types: [{', '.join(wanted)}]"] * (wanted != types)
    if (
        top and "default_stages" not in settings
    ):  # Or the other hooks would start running at every new stage.
        top.append(f"default_stages: [{', '.join([*types, 'manual'])}]")
    edited = _with_settings(edited, top) if top else edited
    try:
        result = _load(edited)
        sound = result["repos"][: len(settings["repos"])] == settings["repos"] and set(
            _HOOKS
        ) <= set(hook_ids(edited))
    except UsageError:
        sound = False
    if not sound:
        raise UsageError(
            f"{FILE} is laid out in a way that heal cannot safely add to. "
            "Write `repos:` as a block list, then run `heal init` again."
        )
    encoded = edited.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()
    return [Edit(f"{context.root}/{FILE}", encoded, "runs heal-check and heal-no-bypass")]


def plan_removal(context: Context) -> list[Edit]:
    data = context.repo.read(FILE)
    if data is None or b"# >>> heal-check" not in data:
        return []
    rest = re.sub(_BLOCK, "", data.decode(errors="surrogateescape"))
    rest = re.sub(r"(?m)^repos:(?=\s*\Z|\s*^[^\s#-])", "repos: []", rest)
    return [restored(context, f"{context.root}/{FILE}", text.raw(rest), "no longer runs heal")]


def _load(content: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(content)
        if all(
            isinstance(hook, dict) and "id" in hook
            for repo in settings["repos"]
            for hook in repo.get("hooks", ())
        ):
            return dict(settings)
    except yaml.YAMLError as error:
        raise UsageError(
            f"{FILE} is not valid YAML: {text.line(str(error))}. Fix it, then run `heal init` again."
        ) from None
    except (KeyError, TypeError, AttributeError):
        pass
    raise UsageError(f"{FILE} has no list of repos with hooks. Fix it, then run `heal init` again.")


def _nodes(content: str) -> dict[str, tuple[Any, Any]]:
    document: Any = yaml.compose(content)
    return {key.value: (key, value) for key, value in document.value}


def _last_line(node: Any) -> int:
    """The last line with something of a node on it. A block's own end mark lies past any comments that follow."""
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line - (node.end_mark.column == 0))


def _with_entry(content: str, hooks: list[str]) -> str:
    lines, (key, repos) = content.split("\n"), _nodes(content)["repos"]
    indent, end = "  ", key.start_mark.line
    if repos.value:
        indent, end = " " * repos.start_mark.column, _last_line(repos)
    else:
        lines[end] = re.sub(r"\s*\[\s*\]", "", lines[end])
    lines[end + 1 : end + 1] = [
        indent + line for line in ("# >>> heal-check", *_entry(hooks), "# <<< heal-check")
    ]
    return "\n".join(lines)


def _with_settings(content: str, settings: list[str]) -> str:
    lines, nodes = content.split("\n"), _nodes(content)
    if "default_install_hook_types" in nodes:
        key, value = nodes["default_install_hook_types"]
        lines[key.start_mark.line : _last_line(value) + 1] = settings
    else:
        at = nodes["repos"][0].start_mark.line
        lines[at:at] = ["# >>> heal-check", *settings, "# <<< heal-check"]
    return "\n".join(lines)


def _entry(hooks: list[str]) -> list[str]:
    """The repository that this heal was installed from, if it has a public one.

    Otherwise hooks that call this install.
    """
    from importlib.metadata import distribution

    origin = json.loads(distribution("heal-check").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return [
            f"- repo: {origin['url']}",
            f"  rev: {origin['vcs_info']['commit_id']}",
            "  hooks:",
            *(f"    - id: {hook}" for hook in hooks),
        ]
    lines = ["- repo: local", "  hooks:"]
    for hook in hooks:
        arguments, stages = _HOOKS[hook]
        script = f'{locating.FIND} || {{ {locating.MISSING}; exit 0; }}; exec "$h" {arguments}'
        settings = [
            f"name: {hook}",
            "entry: >-",
            f"  sh -c '{script}'",
            "language: system",
            "always_run: true",
            "pass_filenames: false",
        ]
        lines += [
            f"    - id: {hook}",
            *(
                f"      {line}"
                for line in (
                    *settings,
                    f"stages: [{stages}]",
                    *["verbose: true"] * (hook == "heal-check"),
                )
            ),
        ]
    return lines
