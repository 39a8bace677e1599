"""The fields that a change gives to the objects that the code builds."""

from collections.abc import Iterator

from heal_check.languages import Unparsed
from heal_check.languages.checks.modules import lowered
from heal_check.languages.checks.reader import CheckReader
from heal_check.languages.project import Project
from heal_check.model.terms import Term


def gains_one(base: Project, head: Project, path: str, reader: CheckReader) -> bool:
    """Whether a file of code sets a field that it did not set before."""
    try:
        before = set(_fields(lowered(base, path, reader.lower).body))
        after = set(_fields(lowered(head, path, reader.lower).body))
    except (Unparsed, RecursionError):
        return False
    return bool(after - before)


def _fields(module: Term) -> Iterator[str]:
    """The keys of its object literals, and the members and keys that it assigns to."""
    for term in module.walk():
        if term.kind == "pair":
            yield term.parts[0].value
        elif term.kind == "assign":
            target = term.parts[0]
            if target.kind == "member":
                yield target.value
            elif target.kind == "index" and target.parts[1].kind == "text":
                yield target.parts[1].value
