"""What the walk asks of a statement, or does to one, whatever it has seen so far."""

from heal_check.model import terms
from heal_check.model.terms import Term


def own_error(block: Term) -> Term | None:
    """The statement by which a block raises an error itself, whatever the code does."""
    return next((statement for statement in block.parts if statement.kind == "raise"), None)


def owner_name(owner: Term) -> str:
    """The name under which the subjects of a check would list an object or a module."""
    if owner.kind == "module":
        return owner.value
    if owner.kind == "call" or owner.name == "prototype":
        return owner.root.value
    return owner.name or owner.kind


def failing_otherwise(statement: Term, failure: Term) -> Term:
    """A test may return once all is well, and fail on the next line. That failure belongs to the
    `if` or the `try` that decides."""
    parts = list(statement.parts)
    if statement.kind == "try":
        parts[0] = terms.block([*parts[0].parts, failure])
    elif not parts[2].parts and any(term.kind == "exit" for term in parts[1].parts):
        parts[1:] = [terms.block([]), terms.block([failure])]
    return Term(statement.kind, "", parts).at(statement.line, statement.last_line)
