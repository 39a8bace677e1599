"""Lowered files, and the names in them."""

from typing import NamedTuple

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


class Scope(NamedTuple):
    module: Module
    names: dict[str, Term]

    def inner(self) -> "Scope":
        return Scope(self.module, dict(self.names))
