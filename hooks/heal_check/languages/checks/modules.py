"""Lowered files, and the names in them."""

from collections.abc import Callable
from typing import NamedTuple

from heal_check.languages.files import Files
from heal_check.model import terms
from heal_check.model.checks import Place
from heal_check.model.terms import Term

_SHOWN_LINES = 6


class Module(NamedTuple):
    path: str
    body: Term
    lines: list[bytes]

    def place(self, term: Term) -> Place:
        last = min(term.last_line, term.line + _SHOWN_LINES)
        content = b" ".join(self.lines[term.line - 1 : last]).decode(errors="replace")
        return Place(self.path, term.line, " ".join(content.split()))


def lowered(files: Files, path: str, lower: Callable[[str, bytes], Term]) -> Module:
    """A file of a tree, which is lowered only once. Raises Unparsed."""

    def read() -> Module:
        source = files.read(path) or b""
        return Module(path, lower(path, source), source.split(b"\n"))

    return files.once(("lowered", path), read)


class Scope(NamedTuple):
    module: Module
    names: dict[str, Term]

    def inner(self) -> "Scope":
        return Scope(self.module, dict(self.names))

    def merge(self, inner: "Scope", *, only_known: bool = False) -> None:
        """After a block that may not have run, a variable has either of its values."""
        for name, value in inner.names.items():
            earlier = self.names.get(name)
            if earlier is None and not only_known:
                self.names[name] = value
            elif earlier is not None and earlier is not value and earlier != value:
                self.names[name] = terms.operator("one of", earlier, value)
