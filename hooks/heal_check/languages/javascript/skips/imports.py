"""Finds the file of the project that a JavaScript import names."""

import re
from collections.abc import Iterator, Mapping
from posixpath import join, normpath

from tree_sitter import Node

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.files import Files, ancestors, folder_of, name_of
from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import descendants
from heal_check.languages.unparsed import Unparsed

RUNNER_MODULES = ("vitest", "@jest/globals", "mocha", "@playwright/test", "node:test", "bun:test")
_ENDINGS = (".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_MAX_EXTENDS = 4
Table = Mapping[str, Node]


def resolve(importer: str, module: str, files: Files) -> str | None:
    """The file that an import names, if its constants are to be trusted."""
    for written in _candidates(importer, module, files):
        path = normpath(written)
        if not files.trusts_constants_of(path):
            continue
        # TypeScript imports `a.ts` as `./a.js`.
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", path)
        for start in (stem, f"{stem}/index"):
            listed = files.folder(folder_of(start))
            for ending in _ENDINGS:
                if start + ending in listed:
                    return start + ending
    return None


def _candidates(importer: str, module: str, files: Files) -> Iterator[str]:
    if module.startswith("."):
        yield join(folder_of(importer), module)
    elif module not in RUNNER_MODULES and not module.startswith("node:"):
        for folder in ancestors(importer):
            if module.startswith("#"):
                subpaths = _section(_json(f"{folder}package.json", files), "imports")
                yield from _mapped(module, subpaths, folder)
            for name in ("tsconfig.json", "jsconfig.json"):
                yield from _by_compiler_options(module, folder + name, files, 0)
        # Finding a workspace's packages lists the whole tree, which only test helpers are worth.
        if looks_like_tests(module):
            yield from _in_workspace(module, files)


def _by_compiler_options(module: str, config: str, files: Files, depth: int) -> Iterator[str]:
    """Where `paths` and `baseUrl` put a module, in a config or in those that it extends."""
    table = _json(config, files)
    options = _section(table, "compilerOptions")
    base_url = syntax.string(options.get("baseUrl"))
    base = join(folder_of(config), base_url or "")
    yield from _mapped(module, _section(options, "paths"), base)
    if base_url:
        yield join(base, module)
    for extended in _strings(table.get("extends")):
        if extended.startswith(".") and depth < _MAX_EXTENDS:
            path = normpath(join(folder_of(config), extended.removesuffix(".json") + ".json"))
            yield from _by_compiler_options(module, path, files, depth + 1)


def _in_workspace(module: str, files: Files) -> Iterator[str]:
    for name, manifest in files.once("js packages", lambda: _packages(files)).items():
        if module != name and not module.startswith(f"{name}/"):
            continue
        folder = folder_of(manifest)
        table = _json(manifest, files)
        subpath = "." + module.removeprefix(name)
        yield from _mapped(subpath, _section(table, "exports"), folder)
        if subpath == ".":
            for key in ("exports", "module", "main"):
                yield from (join(folder, entry) for entry in _strings(table.get(key))[:1])
        # What a manifest names is often built from `src`, and not committed.
        yield join(folder, subpath)
        yield join(folder, "src", subpath)


def _packages(files: Files) -> dict[str, str]:
    """The manifest of each package of the repository, under the package's name."""
    found = {}
    for path in files.below():
        if name_of(path) == "package.json" and "node_modules/" not in path:
            name = re.search(rb'"name"\s*:\s*"([^"]+)"', files.peek(path))
            if name:
                found[name[1].decode(errors="replace")] = path
    return found


def _mapped(module: str, patterns: Table, folder: str) -> Iterator[str]:
    """The targets of the patterns, such as `@/*`, that match a module."""
    for pattern, targets in patterns.items():
        match = re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)", 1), module)
        if match:
            for target in _strings(targets):
                yield join(folder, target.replace("*", "".join(match.groups())))


def _strings(value: Node | None) -> list[str]:
    """A string, or those in a list or among the values of an object."""
    if value is None:
        return []
    if value.type == "object":
        return [found for inner in syntax.pairs(value).values() for found in _strings(inner)]
    return [syntax.string(node) or "" for node in descendants(value) if node.type == "string"]


def _section(table: Table, key: str) -> Table:
    if key in table:
        return syntax.pairs(table[key])
    return {}


def _json(path: str, files: Files) -> Table:
    """A config's top level. It is read as JavaScript, since it may hold comments."""

    def read() -> Table:
        try:
            root = syntax.parse("config.js", b"x = " + (files.peek(path) or b"{}"))
        except Unparsed:
            return {}
        objects = (node for node in descendants(root) if node.type == "object")
        return syntax.pairs(next(objects, root))

    return files.once(("js json", path), read)
