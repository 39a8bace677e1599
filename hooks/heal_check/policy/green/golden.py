"""The files that a test reads and writes: golden files, snapshots and data."""

import re

from heal_check.model.checks import Claim, Step
from heal_check.model.terms import Term

_WRITES = r"(?i)write|dump$|save"
_READS_ITS_ARGUMENT = ("open", "Open", "ReadFile", "readFile", "readFileSync")
_READS_ITS_RECEIVER = ("open", "read_text", "read_bytes")
_ENCODING = r"(?i)utf-?8"
_SOME_FILE = Term("other", "a file")


def updates(step: Step, claim: Claim) -> bool:
    """Whether a step writes the result to the file that a claim then compares it with."""
    if not re.search(_WRITES, step.term.name) or claim.expected.kind != "call":
        return False
    texts = [term for term in claim.expected.literals() if term.kind == "text"]
    paths = {term for term in texts if not re.fullmatch(_ENCODING, term.value)}
    is_optional = any(not guard.holds(claim.subject) for guard in step.guards)
    writes_the_result = step.term.holds(claim.subject) and not is_optional
    return writes_the_result and bool(paths) and paths <= set(step.term.literals())


def without_paths(term: Term, paths: list[str]) -> Term:
    """A term in which each file that is read looks the same. Their paths are added to `paths`."""
    if term.kind in ("function", "class") or not term.parts:
        return term
    if path := _path_read_by(term):
        pieces = [piece.value for piece in path.literals() if piece.kind == "text"]
        paths.append("/".join(pieces))
        return _SOME_FILE
    return Term(term.kind, term.value, [without_paths(part, paths) for part in term.parts])


def _path_read_by(call: Term) -> Term | None:
    if call.kind != "call":
        return None
    is_a_path = call.receiver is not None and bool(call.receiver.literals())
    if is_a_path and call.name in _READS_ITS_RECEIVER:
        return call.receiver
    if call.name in _READS_ITS_ARGUMENT and call.argument(0).literals():
        return call.argument(0)
    return None
