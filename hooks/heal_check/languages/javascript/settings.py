"""The tests that a Jest, Vitest, Mocha or Playwright config drops. Only literal values are read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from posixpath import normpath

from tree_sitter import Node

from heal_check import text
from heal_check.languages.files import Files, ancestors
from heal_check.languages.javascript import ownership, syntax
from heal_check.languages.treesitter import descendants, parts, text_of
from heal_check.model.source import Mark

Unit = dict[str, list[str | None]]
"""One runner or project: for each key, its patterns as regular expressions, with None for one that is not literal."""

_FILE = r"(?:jest|vitest|vite|playwright)(?:\.\w+)?\.config(?:\.\w+)?\.(?:[cm]?[jt]s|json)|\.mocharc\.\w+|package\.json"
_IGNORE_REGEX, _IGNORE_GLOB = (
    ("testPathIgnorePatterns", "modulePathIgnorePatterns"),
    ("exclude", "testIgnore", "ignore"),
)
_INCLUDE = ("testMatch", "include", "testRegex", "roots", "testDir", "spec")
_NAME, _NOT_NAME = ("testNamePattern", "grep"), ("grepInvert",)
_KEYS = (*_IGNORE_REGEX, *_IGNORE_GLOB, *_INCLUDE, *_NAME, *_NOT_NAME, "retry", "retries", "invert")
_FLAGS = {"-t": "testNamePattern", "-g": "grep", "--grep-invert": "grepInvert"} | {
    f"--{key}": key for key in _KEYS
}


def is_config(path: str) -> bool:
    return re.fullmatch(_FILE, path.rpartition("/")[2]) is not None


def marks(path: str, names: Sequence[str], project: Files) -> list[Mark]:
    """A test is dropped only if every runner and project that is configured nearest to it, and may own it, drops it."""
    folder, title = path.rpartition("/")[0], " ".join(names)

    def nearest(runners: tuple[str, ...]) -> tuple[str, list[tuple[str, Unit]]]:
        return project.once(
            ("js settings", folder, runners), lambda: _nearest(path, runners, project)
        )

    if not nearest(ownership.ANY)[1]:
        return []
    top, found = nearest(
        project.once(("js runners", path), lambda: ownership.runners_of(project.peek(path)))
    )
    retries = [(file, unit.get("retry") or unit.get("retries")) for file, unit in found]
    result = [
        Mark("retry", 0, f"retries in {file}", None, str(value)) for file, value in retries if value
    ]
    causes = [(file, _cause(unit, "/" + path.removeprefix(top), title)) for file, unit in found]
    if causes and all(cause for _, cause in causes):
        result.append(Mark("config", 0, f"{causes[0][1]} in {causes[0][0]}"))
    return result


def _nearest(
    path: str, runners: Sequence[str], project: Files
) -> tuple[str, list[tuple[str, Unit]]]:
    for folder in ancestors(path):
        files = [
            file
            for file in project.folder(folder[:-1])
            if is_config(file) and ownership.is_for(file, runners)
        ]
        found = [(file, unit) for file in files for unit in units(file, project) or _unread(file)]
        script = next((unit for file, unit in found if "script" in unit), None)
        configs = [(file, unit | (script or {})) for file, unit in found if "script" not in unit]
        if configs and all(ownership.is_side_config(file, project) for file, _ in configs):
            configs.append((f"{folder}package.json", script or {}))  # The runner's defaults.
        if configs or (script and len(script) > 1):
            return folder, configs or found
    return "", []


def _unread(file: str) -> list[Unit]:
    """A runner's own config with no literal settings, such as one that is imported, may run any test near it."""
    return [] if file.rpartition("/")[2].startswith(("vite.", "package.json")) else [{}]


def _cause(unit: Unit, path: str, title: str) -> str | None:
    def hits(key: str, subject: str) -> list[bool | None]:
        return [
            None if pattern is None else _search(pattern, subject) for pattern in unit.get(key, ())
        ]

    inverted = unit.get("invert")
    for key in (*_IGNORE_REGEX, *_IGNORE_GLOB, *_NOT_NAME, *(_NAME if inverted else ())):
        if any(hits(key, path if key in (*_IGNORE_REGEX, *_IGNORE_GLOB) else title)):
            return key
    for key in (*_INCLUDE, *(() if inverted else _NAME)):
        if (found := hits(key, path if key in _INCLUDE else title)) and all(
            hit is False for hit in found
        ):
            return key
    return None


def _search(pattern: str, subject: str) -> bool | None:
    try:
        return re.search(pattern, subject) is not None
    except (re.error, RecursionError, OverflowError):
        return None


def units(file: str, project: Files) -> list[Unit]:
    return project.once(("js units", file), lambda: list(_units(file, project.peek(file))))


def _units(file: str, data: bytes) -> Iterator[Unit]:
    name = file.rpartition("/")[2]
    try:
        if name == "package.json":
            manifest = json.loads(text.decode(data) or "{}")
            yield _script_unit(str(manifest.get("scripts", {}).get("test", "")))
            section = manifest.get("jest") or manifest.get("mocha")
            data = json.dumps(section).encode() if section else b""
        elif name.endswith((".yml", ".yaml")):
            import yaml

            data = (
                json.dumps(yaml.safe_load(data), default=str).encode()
                if not re.search(rb"&\w", data)
                else b"{}"
            )
        if not data.strip():
            return
        is_code = name.endswith(("js", "ts"))
        root = syntax.parse(
            name if is_code else "config.js",
            data if is_code else b"x = " + text.decode(data).encode(),
            lenient=True,
        )
    except Exception:  # Not JavaScript, JSON or YAML of the expected shape: the runner will say so.
        return
    tops = [
        node
        for node in descendants(root, lambda node: node.type != "object")
        if node.type == "object"
    ]
    for top in tops:
        table = syntax.pairs(top)
        if name.startswith("vite"):
            if "test" not in table:
                continue
            table = syntax.pairs(table["test"])
        elif len(tops) > 1 and table.keys().isdisjoint((*_KEYS, "projects")):
            continue
        yield from _project_units(table, name)


def _project_units(table: dict[str, Node], name: str) -> Iterator[Unit]:
    outer = _unit(table)
    if "projects" not in table:
        yield outer
    for project in parts(table["projects"]) or [table["projects"]] if "projects" in table else ():
        inner = syntax.pairs(syntax.bare(project))
        yield (outer if name.startswith("playwright") else {}) | _unit(
            syntax.pairs(inner["test"]) if "test" in inner else inner
        )


def _unit(table: dict[str, Node]) -> Unit:
    unit: Unit = {}
    for key, value in table.items():
        for item in (parts(value) if value.type == "array" else [value]) if key in _KEYS else ():
            literal = syntax.string(item)
            if item.type == "regex":
                unit.setdefault(key, []).append(text_of(parts(item)[0]))
            elif key in ("retry", "retries", "invert"):
                unit[key] = [text_of(item)] * (text_of(item) not in ("0", "false"))
            else:
                _add(unit, key, None if literal is None or "${" in literal else literal)
    return unit


def _add(unit: Unit, key: str, value: str | None) -> None:
    if value is None or key in (*_NAME, *_NOT_NAME, "retry", "retries"):
        pattern = value
    elif key in (*_IGNORE_REGEX, "testRegex"):
        pattern = value.replace("<rootDir>", "^")
    elif value.startswith("!"):
        key, pattern = "exclude", _glob(value[1:], anywhere=False)
    else:
        pattern = _glob(
            value, anywhere=key in ("testIgnore", "testMatch") and "<rootDir>" not in value
        )
    unit.setdefault(key, []).append(pattern)


def _script_unit(script: str) -> Unit:
    import shlex

    unit: Unit = {"script": []}
    words = iter(shlex.split(script) if "--" in script or " -" in script else ())
    for word in (
        words if not re.search(r"&&|;", script) else ()
    ):  # Another command may run what this one leaves out.
        flag, joined, value = word.partition("=")
        if flag in ("--invert", "-i") and "mocha" in script:
            unit["invert"] = ["true"]
        elif (
            flag in _FLAGS
            and not (flag == "-t" and "mocha" in script)
            and _FLAGS[flag] not in _INCLUDE
        ):
            _add(unit, _FLAGS[flag], value if joined else next(words, ""))
    return unit


def _glob(glob: str, *, anywhere: bool) -> str | None:
    """A glob with braces and extended groups, as a pattern for a path that starts with a slash."""
    glob = normpath(glob.replace("<rootDir>", ".")).removeprefix("/")
    if glob.startswith("..") or "!(" in glob:
        return None
    pattern, closers = "", []
    for token in re.findall(r"\*\*/|\*\*|[?*+@]\(|\[[^]]*\]|.", glob if glob != "." else "**"):
        if token in ("{", "(") or token[1:] == "(":
            closers.append(")" + token[:-1].replace("@", ""))
            pattern += "(?:"
        elif token in ("}", ")") and closers:
            pattern += closers.pop()
        elif token in (",", "|") and closers:
            pattern += "|"
        else:
            pattern += {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}.get(
                token, token if len(token) > 1 else re.escape(token)
            )
    return f"{'' if anywhere else '^'}/{pattern}(?:/|$)"
