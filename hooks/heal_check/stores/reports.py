"""How a store differs from its seed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

DifferenceKind = Literal["leftover", "missing", "changed", "schema", "migration", "sequence"]
StoreState = Literal["clean", "drifted", "dirty", "missing", "unknown"]
"""A store has `drifted` if only its sequences have moved."""

_SCHEMA_LINES = 12


class Difference(NamedTuple):
    kind: DifferenceKind
    subject: str
    message: str
    rows: int = 0
    samples: tuple[str, ...] = ()

    def to_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "subject": self.subject,
            "message": self.message,
            "rows": self.rows,
            "samples": list(self.samples),
        }


class Report(NamedTuple):
    name: str
    state: StoreState
    differences: tuple[Difference, ...] = ()
    owned: bool = True
    """Whether heal may reset it."""
    problem: str = ""

    def lines(self) -> list[str]:
        return lines_of(self.differences)

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "state": self.state,
            "differences": [difference.to_json() for difference in self.differences],
            "owned": self.owned,
            "problem": self.problem,
        }


def lines_of(differences: Iterable[Difference]) -> list[str]:
    """Each difference's message, with its sample rows indented below it.

    One missing table brings its columns and indexes with it, so those of the schema are cut short.
    """
    in_schema = []
    lines = []
    for difference in differences:
        if difference.kind == "schema":
            in_schema.append(difference)
            continue
        lines.append(difference.message)
        lines.extend(f"  {sample}" for sample in difference.samples)
    tables_first = sorted(in_schema, key=lambda each: not each.subject.startswith("table "))
    lines.extend(each.message for each in tables_first[:_SCHEMA_LINES])
    if len(in_schema) > _SCHEMA_LINES:
        lines.append(f"schema drift: and {len(in_schema) - _SCHEMA_LINES} more, which --json lists")
    return lines


def state_of(differences: Iterable[Difference]) -> StoreState:
    kinds = {difference.kind for difference in differences}
    if not kinds:
        return "clean"
    if kinds == {"sequence"}:
        return "drifted"
    return "dirty"
