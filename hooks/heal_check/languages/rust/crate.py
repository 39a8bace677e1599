"""What keeps a whole Rust file from being tested: the `mod` that declares it, and its manifest."""

import re
from typing import Any

from heal_check import text
from heal_check.languages.files import Files, ancestors, folder_of, name_of
from heal_check.languages.rust import attributes
from heal_check.languages.rust.attributes import Configuration
from heal_check.model.source import Mark

MANIFEST = "Cargo.toml"
_ROOT = r"(?:src/(?:lib|main)|build|(?:tests|benches|examples|src/bin)/[^/]+(?:/main)?)\.rs"
"""The files that cargo finds by itself, from the folder of the manifest."""
_ATTRIBUTES = rb"((?:#\[[^\]]*\]\s*)*)"
_MOD = rb"(?m)^[ \t]*" + _ATTRIBUTES + rb"(?:pub(?:\([^)]*\))? )?mod (?:r#)?(\w+);"
_MAX_DEPTH = 8


def declared_modules(source: bytes) -> dict[bytes, bytes]:
    """The modules that a file declares in other files, each with the text of its attributes."""
    found: dict[bytes, bytes] = {}
    for listed, name in re.findall(_MOD, source):
        # Several declarations are alternatives, of which one is taken to apply.
        if name in found:
            listed = b""
        found[name] = listed
    return found


def file_marks(path: str, files: Files) -> list[Mark]:
    top = _package_of(path, files)
    if top is None:
        return []
    return files.once(("rust file", path), lambda: _marks(path, top, files, 0))


def _package_of(path: str, files: Files) -> str | None:
    for folder in ancestors(path):
        if files.peek_once(folder + MANIFEST):
            return folder
    return None


def _marks(path: str, top: str, files: Files, depth: int) -> list[Mark]:
    relative = path.removeprefix(top)
    manifest = top + MANIFEST
    key = None
    if re.fullmatch(_ROOT, relative) or relative.encode() in files.peek_once(manifest):
        key = _key_against(relative, targets(manifest, files))
        if key is None:
            return []
    # A file that is no crate of its own may be a module of another.
    folder, _, name = path.removesuffix(".rs").removesuffix("/mod").rpartition("/")
    for parent in _possible_parents(folder, files):
        listed = declared_modules(files.peek_once(parent)).get(name.encode())
        if listed is not None and parent != path and depth < _MAX_DEPTH:
            above = _marks(parent, top, files, depth + 1)
            return [*above, *_declaration_marks(listed, name, parent, files)]
    if _may_be_included(path, name, top, files):
        return []
    if key:
        return [Mark("config", 0, f"{key} in {manifest}")]
    return [Mark("config", 0, f"the lack of a `mod {name};`")]


def _possible_parents(folder: str, files: Files) -> list[str]:
    usual = [f"{folder}.rs", f"{folder}/mod.rs", f"{folder}/lib.rs", f"{folder}/main.rs"]
    if name_of(folder) not in ("tests", "benches", "examples", "bin"):
        return usual
    return [*usual, *(path for path in files.folder(folder) if path.endswith(".rs"))]


def _may_be_included(path: str, name: str, top: str, files: Files) -> bool:
    """Whether a file nearby may take this one in: by `#[path]`, a macro or a nested `mod`."""
    word = re.escape(name).encode()
    file = re.escape(name_of(path)).encode()
    pattern = rb'(?m)^(?!\s*//).*(?:\bmod (?:r#)?%s\b|%s"|automod|\bmod \$)' % (word, file)
    folders = [folder[:-1] for folder in ancestors(path) if folder.startswith(top)]
    nearby = [other for folder in folders for other in files.folder(folder) if other != path]
    sources = (files.peek_once(other) for other in nearby if other.endswith(".rs"))
    return any(re.search(pattern, source) for source in sources)


def _declaration_marks(listed: bytes, name: str, parent: str, files: Files) -> list[Mark]:
    marks = []
    for attribute in re.findall(r"#\[(cfg\([^\]]*)\]", text.decode(listed)):
        kind = Configuration(parent, files).holds(attributes.parse(attribute)).negated().kind
        if kind:
            cause = f"{attribute} on `mod {name}` in {parent}"
            marks.append(Mark(attributes.left_out(kind), 0, cause, None, attribute))
    return marks


def targets(manifest: str, files: Files) -> dict[str, Any]:
    """The parts of a manifest that can switch tests off. They are empty if none does."""

    def read() -> dict[str, Any]:
        content = text.decode(files.peek_once(manifest))
        if not re.search(r"(?m)^\s*(?:test|autotests)\s*=\s*false", content):
            return {}
        import tomli

        try:
            table = tomli.loads(content)
        except (ValueError, RecursionError):
            return {}  # cargo stops on it, so it drops nothing quietly.
        return {
            "autotests": _section(table, "package", dict).get("autotests", True),
            "tests": _section(table, "test", list),
            "lib": _section(table, "lib", dict),
        }

    return files.once(("rust targets", manifest), read)


def _section(table: dict[str, Any], key: str, kind: type) -> Any:
    """A part of a manifest, which is empty if it is missing or of another type."""
    if isinstance(table.get(key), kind):
        return table[key]
    return kind()


def _key_against(root: str, settings: dict[str, Any]) -> str | None:
    """The key of a manifest that keeps the tests of a crate from running."""
    if not settings:
        return None
    if root == "src/lib.rs":
        if settings["lib"].get("test") is False:
            return "test = false"
        return None
    if not root.startswith("tests/"):
        return None
    name = root.removeprefix("tests/").removesuffix(".rs").removesuffix("/main")
    for target in settings["tests"]:
        if isinstance(target, dict) and (target.get("name") == name or target.get("path") == root):
            if target.get("test") is False:
                return "test = false"
            return None
    if settings["autotests"]:
        return None
    return "autotests = false"


def modules_below(path: str, name: str) -> tuple[str, ...]:
    """How the paths start of the files that a `mod` in this file may declare."""
    folders = (folder_of(path), path.removesuffix(".rs"))
    return tuple(f"{folder}/{name}{ending}" for folder in folders for ending in (".rs", "/"))
