"""Finds the functions and constants of a Go package by their text, so that little is parsed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.files import Files, ancestors, folder_of
from heal_check.languages.go import syntax
from heal_check.languages.treesitter import descendants, field, parts
from heal_check.languages.unparsed import Unparsed

_LONGEST_FUNCTION = 50_000
_DECLARING = rb"(?m)^(?:const |var |(?:const|var) \((?:\n(?!\)).*)*?\n\t)"
_HELPERS = r"help|util|common|main|/test_"
_PLATFORM_FILE = r"_(?:linux|darwin|windows|unix|\w*bsd|js|wasm|amd64|arm64|arm|386)(?:_test)?\.go$"


class File(NamedTuple):
    path: str
    data: bytes
    files: Files


class Definition(NamedTuple):
    file: File
    text: bytes


def function_in(source: bytes, name: str) -> bytes | None:
    """A top-level function, or a variable that holds one, as the text of a function."""
    for form in (b"\nfunc %s(", b"\nvar %s = func("):
        opening = form % name.encode()
        start = source.find(opening)
        if start < 0:
            continue
        start += len(opening)
        rest = source[start : start + _LONGEST_FUNCTION]
        first_line = rest.partition(b"\n")[0]
        if first_line.rstrip().endswith(b"}"):
            return b"func helper(" + first_line + b"\n"
        return b"func helper(" + rest[: rest.find(b"\n}") + 2] + b"\n"
    return None


def function(file: File, owner: str, name: str, *, search: bool = True) -> Definition | None:
    """A function of this package, or of the module's package that is imported as `owner`.

    Without `search`, only this file is looked at.
    """
    own = not owner and function_in(file.data, name)
    if own:
        return Definition(file, own)
    if not search:
        return None
    folder = _folder_of_package(file, owner)
    if folder is None:
        return None

    def find() -> Definition | None:
        for other in _files_of(folder, file.files):
            text = function_in(other.data, name)
            if text:
                return Definition(other, text)
        return None

    return file.files.once(("go function", folder, name), find)


def constant(file: File, owner: str, name: str) -> Definition | None:
    """The expression that a package-level name always has."""
    word = re.escape(name).encode()
    declaration = _DECLARING + word + rb"(?: +\w+)? += (.+\{\n(?:\t.*\n|\n)*\}|.+)"
    own = not owner and re.search(rb"\bconst %s(?: \w+)? = (.+)" % word, file.data)
    if own:
        return Definition(file, own[1])
    folder = _folder_of_package(file, owner)
    if folder is None:
        return None

    def find() -> Definition | None:
        trusted = _files_of(folder, file.files, trusted=True)
        mentioning = [other for other in trusted if word in other.data]
        found = [(other, re.search(declaration, other.data)) for other in mentioning]
        declared = [Definition(other, match[1]) for other, match in found if match]
        if len(declared) != 1 or is_for_some_builds(declared[0].file):
            return None
        # A variable counts if nothing else sets it, and nothing takes its address.
        settings = rb"&%s\b|\b%s(?: +\w+)?(?:, \w+)* += " % (word, word)
        count = sum(len(re.findall(settings, other.data)) for other in mentioning)
        if count == 1:
            return declared[0]
        return None

    return file.files.once(("go constant", folder, name), find)


def is_for_some_builds(file: File) -> bool:
    """Whether other builds may have another file in this one's place."""
    return bool(syntax.build_constraint(file.data) or re.search(_PLATFORM_FILE, file.path))


def parsed_function(text: bytes) -> Node | None:
    try:
        return parts(syntax.parse(text))[0]
    except Unparsed:
        return None


def parsed_expression(text: bytes) -> Node | None:
    declaration = parsed_function(b"var _ = " + text + b"\n")
    if declaration is None:
        return None
    specs = [node for node in descendants(declaration) if node.type == "var_spec"]
    return parts(field(specs[0], "value"))[0]


def _files_of(folder: str, files: Files, *, trusted: bool = False) -> Iterator[File]:
    """The files of a package, with those first where helpers usually are."""
    paths = [path for path in files.folder(folder) if path.endswith(".go")]
    paths.sort(key=lambda path: (not path.endswith("_test.go"), not re.search(_HELPERS, path)))
    for path in paths:
        if not trusted or files.trusts_constants_of(path):
            yield File(path, files.peek_once(path), files)


def _folder_of_package(file: File, owner: str) -> str | None:
    """The folder of this package, or of one of the same module that is imported as `owner`."""
    if not owner:
        return folder_of(file.path)
    word = re.escape(owner).encode()
    imported = re.search(
        rb'(?m)^(?:import )?\s*(?:%s "([^"]+)"|"([^"]+/%s)")' % (word, word), file.data
    )
    if imported is None:
        return None
    package = (imported[1] or imported[2]).decode(errors="replace")
    for top in ancestors(file.path):
        module = re.search(rb"(?m)^module +(\S+)", file.files.peek_once(f"{top}go.mod"))
        if module:
            prefix = module[1].decode(errors="replace") + "/"
            if package.startswith(prefix):
                return top + package.removeprefix(prefix)
            return None
    return None
