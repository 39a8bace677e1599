"""Reads a Jest, Vitest, Mocha or Playwright config into patterns. Only literal values count."""

import json
import re
from collections.abc import Iterator
from posixpath import normpath

from tree_sitter import Node

from heal_check import text
from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import descendants, parts, text_of
from heal_check.languages.unparsed import Unparsed

Unit = dict[str, list[str | None]]
"""One runner or project: each key's patterns, with None for one that is not literal."""

SCRIPT = "script"
"""A key that marks the unit which holds the options of the `test` script."""
_IGNORE_REGEX = ("testPathIgnorePatterns", "modulePathIgnorePatterns")
IGNORE = (*_IGNORE_REGEX, "exclude", "testIgnore", "ignore")
INCLUDE = ("testMatch", "include", "testRegex", "roots", "testDir", "spec")
TITLE = ("testNamePattern", "grep")
NOT_TITLE = ("grepInvert",)
_SWITCHES = ("retry", "retries", "invert")
_KEYS = (*IGNORE, *INCLUDE, *TITLE, *NOT_TITLE, *_SWITCHES)
_FLAGS = {f"--{key}": key for key in _KEYS if key not in INCLUDE}
_FLAGS |= {"-t": "testNamePattern", "-g": "grep", "--grep-invert": "grepInvert"}
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def read(name: str, data: bytes) -> list[Unit]:
    """The units of a config file. One that is malformed has none: the runner will say so."""
    units = []
    try:
        if name == "package.json":
            manifest = json.loads(text.decode(data) or "{}")
            units.append(_script_unit(str(manifest.get("scripts", {}).get("test", ""))))
            section = manifest.get("jest") or manifest.get("mocha")
            if not section:
                return units
            data = json.dumps(section).encode()
        elif name.endswith((".yml", ".yaml")):
            data = _yaml_as_json(data)
        if data.strip():
            units += _declared_units(name, _parse(name, data))
    except (Unparsed, ValueError, AttributeError, TypeError, RecursionError):
        pass
    return units


def _yaml_as_json(data: bytes) -> bytes:
    import yaml

    if re.search(rb"&\w", data):
        return b"{}"  # Anchors can expand without bound.
    try:
        return json.dumps(yaml.safe_load(data), default=str).encode()
    except yaml.YAMLError:
        return b""


def _parse(name: str, data: bytes) -> Node:
    if name.endswith(("js", "ts")):
        return syntax.parse(name, data, lenient=True)
    # JSON is read as JavaScript, since these files may hold comments.
    return syntax.parse("config.js", b"x = " + text.decode(data).encode(), lenient=True)


def _declared_units(name: str, root: Node) -> Iterator[Unit]:
    outermost = descendants(root, lambda node: node.type != "object")
    tables = [syntax.pairs(node) for node in outermost if node.type == "object"]
    for table in tables:
        if name.startswith("vite"):
            if "test" in table:
                yield from _project_units(name, syntax.pairs(table["test"]))
        elif len(tables) == 1 or not table.keys().isdisjoint((*_KEYS, "projects")):
            yield from _project_units(name, table)


def _project_units(name: str, table: dict[str, Node]) -> Iterator[Unit]:
    if "projects" not in table:
        yield _unit(table)
        return
    # Only Playwright's projects inherit what stands beside them.
    inherited: Unit = {}
    if name.startswith("playwright"):
        inherited = _unit(table)
    for project in parts(table["projects"]) or [table["projects"]]:
        inner = syntax.pairs(syntax.bare(project))
        if "test" in inner:
            inner = syntax.pairs(inner["test"])
        yield inherited | _unit(inner)


def _unit(table: dict[str, Node]) -> Unit:
    unit: Unit = {}
    for key, value in table.items():
        if key not in _KEYS:
            continue
        for item in _items(value):
            literal = syntax.string(item)
            if item.type == "regex":
                unit.setdefault(key, []).append(text_of(parts(item)[0]))
            elif key in _SWITCHES:
                unit[key] = _switch(text_of(item))
            elif literal is None or "${" in literal:
                unit.setdefault(key, []).append(None)
            else:
                _add(unit, key, literal)
    return unit


def _add(unit: Unit, key: str, value: str) -> None:
    pattern: str | None
    if key in (*TITLE, *NOT_TITLE, "retry", "retries"):
        pattern = value
    elif key in (*_IGNORE_REGEX, "testRegex"):
        pattern = value.replace("<rootDir>", "^")
    elif value.startswith("!"):
        key = "exclude"
        pattern = _glob(value[1:], anywhere=False)
    else:
        anywhere = key in ("testIgnore", "testMatch") and "<rootDir>" not in value
        pattern = _glob(value, anywhere=anywhere)
    unit.setdefault(key, []).append(pattern)


def _script_unit(script: str) -> Unit:
    unit: Unit = {SCRIPT: []}
    # With a second command, that may run what the first leaves out.
    if " -" not in script or re.search(r"&&|;", script):
        return unit
    import shlex

    is_mocha = "mocha" in script
    words = iter(shlex.split(script))
    for word in words:
        flag, equals, value = word.partition("=")
        if is_mocha and flag in ("--invert", "-i"):
            unit["invert"] = ["true"]
        elif flag in _FLAGS and not (is_mocha and flag == "-t"):  # Mocha's -t is a timeout.
            _add(unit, _FLAGS[flag], value if equals else next(words, ""))
    return unit


def _glob(glob: str, *, anywhere: bool) -> str | None:
    """A glob with braces and extended groups, as a pattern for a path that starts with a slash."""
    glob = normpath(glob.replace("<rootDir>", ".")).removeprefix("/")
    if glob.startswith("..") or "!(" in glob:
        return None
    if glob == ".":
        glob = "**"
    pattern = "^/"
    if anywhere:
        pattern = "/"
    closers = []
    for token in re.findall(r"\*\*/|\*\*|[?*+@]\(|\[[^]]*\]|.", glob):
        if token == "{" or token.endswith("("):
            repetition = token[:-1].replace("@", "")
            closers.append(")" + repetition)
            pattern += "(?:"
        elif closers and token in ("}", ")"):
            pattern += closers.pop()
        elif closers and token in (",", "|"):
            pattern += "|"
        elif token in _WILDCARDS or len(token) > 1:
            pattern += _WILDCARDS.get(token, token)
        else:
            pattern += re.escape(token)
    return pattern + "(?:/|$)"


def _items(value: Node) -> list[Node]:
    if value.type == "array":
        return parts(value)
    return [value]


def _switch(value: str) -> list[str | None]:
    """A setting that is off has no value."""
    if value in ("0", "false"):
        return []
    return [value]
