"""The answer of a gate."""

from typing import NamedTuple

from heal_check.model.entries import Entry, Execution, Look, Rule


class Ruling(NamedTuple):
    """Whether one test may run now."""

    kind: Execution
    """How the execution is logged."""
    rule: Rule = "attempt"
    code: int = 0
    """Zero to run, and otherwise the refusal's exit code."""
    earlier: Entry | None = None
    """The failure that the ruling rests on."""
    look: Look | None = None
