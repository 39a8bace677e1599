"""Puts the hook into each agent's settings, and takes it out again, without losing anything else in them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from heal_check import text
from heal_check.agents import AGENTS, adapter
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.install import Edit, locating, restored

_GUIDE = "AGENTS.md"
_BLOCK = rb"(?s)(?:\r?\n)?<!-- heal-check -->.*?<!-- /heal-check -->\r?\n?"
_ADVICE = """\
<!-- heal-check -->
## Tests

- Run tests through heal: `heal run -- <test command>`. It refuses a re-run when nothing has changed.
- To read a failure again, use `heal log TEST --output`.
- Never skip, delete or weaken a failing test. If a real fix fails too, use `heal quarantine TEST --reason "..."`.
- Exit code 10: change the code first. 11: stop and report to a person. 12: add `--reset`.
<!-- /heal-check -->
"""


def command(name: str) -> str:
    """It exits 0 whatever happens, since some agents take any failure for a denial."""
    silence = " || echo {}" * (adapter(name).reply(None, "") is not None)
    return f"""sh -c '{locating.FIND} && "$h" agent-hook {name} 2>/dev/null{silence}; exit 0'"""


def detect(context: Context) -> list[str]:
    used = (
        name
        for name in AGENTS
        if any(os.path.exists(f"{context.root}/{sign}") for sign in adapter(name).SIGNS)
    )
    return [*used, *(name for name in AGENTS if name == context.agent)]


def notes(names: Sequence[str]) -> list[str]:
    return [adapter(name).NOTE for name in names]


def installed_commands(context: Context, name: str) -> list[str]:
    entries = (
        entry for listed in _load(context, name).get("hooks", {}).values() for entry in listed
    )
    hooks = (
        hook for entry in entries if isinstance(entry, dict) for hook in entry.get("hooks", [entry])
    )
    return list(
        dict.fromkeys(hook.get("command") or hook.get("bash") for hook in hooks if _is_ours(hook))
    )


def plan(context: Context, names: Sequence[str]) -> list[Edit]:
    edits = []
    for name in names:
        settings, wanted = _load(context, name), adapter(name).hooks(command(name))
        if installed_commands(context, name) == [command(name)]:
            continue
        hooks = _without_ours(settings.get("hooks", {}))
        hooks |= {
            event: [*hooks.get(event, ()), *entries] for event, entries in wanted["hooks"].items()
        }
        edits.append(
            Edit(
                _path(context, name),
                _dump(context, name, wanted | settings | {"hooks": hooks}),
                f"the hook for {name}",
            )
        )
    guide = context.repo.read(_GUIDE) or b""
    if names and not re.search(_BLOCK, guide):
        addition = ("\n" * bool(guide) + _ADVICE).replace(
            "\n", "\r\n" if b"\r\n" in guide else "\n"
        )
        edits.append(
            Edit(
                f"{context.root}/{_GUIDE}",
                guide + addition.encode(),
                "tells agents how to run tests",
            )
        )
    return edits


def plan_removal(context: Context) -> list[Edit]:
    return list(_removals(context))


def _removals(context: Context) -> Iterator[Edit]:
    for name in AGENTS:
        if b"agent-hook" in (context.repo.read(adapter(name).FILE) or b"") and installed_commands(
            context, name
        ):
            settings = _load(context, name)
            settings["hooks"] = _without_ours(settings["hooks"])
            rest = {key: value for key, value in settings.items() if key != "hooks" or value}
            yield restored(
                context,
                _path(context, name),
                _dump(context, name, rest) if rest.keys() - {"version"} else None,
                "no longer calls heal",
            )
    if re.search(_BLOCK, guide := context.repo.read(_GUIDE) or b""):
        yield restored(
            context,
            f"{context.root}/{_GUIDE}",
            re.sub(_BLOCK, b"", guide) or None,
            "no longer mentions heal",
        )


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(
        re.search(r"heal.* agent-hook ", str(hook.get("command") or hook.get("bash")))
    )


def _without_ours(hooks: dict[str, list[Any]]) -> dict[str, list[Any]]:
    result = {}
    for event, entries in hooks.items():
        kept = []
        for entry in entries:
            inner = entry.get("hooks", ()) if isinstance(entry, dict) else ()
            others = [hook for hook in inner if not _is_ours(hook)]
            if not _is_ours(entry) and (others or not inner):
                kept.append(entry | {"hooks": others} if inner else entry)
        if kept or not entries:
            result[event] = kept
    return result


def _path(context: Context, name: str) -> str:
    return f"{context.root}/{adapter(name).FILE}"


def _load(context: Context, name: str) -> dict[str, Any]:
    file = adapter(name).FILE
    try:
        settings = json.loads(text.decode(context.repo.read(file) or b"").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{file} is not plain JSON ({error}), so heal will not rewrite it. "
            "Fix it or remove its comments, then try again."
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(
        isinstance(entries, list) for entries in hooks.values()
    ):
        raise UsageError(
            f'{file} must be an object whose "hooks" maps events to lists. Fix it, then try again.'
        )
    return dict(settings)


def _dump(context: Context, name: str, settings: dict[str, Any]) -> bytes:
    """In the indentation and line endings that the file has."""
    data = context.repo.read(adapter(name).FILE) or b""
    indent = re.search(r'\n([ \t]+)"', text.decode(data))
    content = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return content.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode(
        errors="backslashreplace"
    )
