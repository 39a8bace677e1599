"""The rows that `parametrize` gives a test, under the labels that pytest gives them."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from heal_check.languages.checks import folding
from heal_check.model import terms
from heal_check.model.terms import Term

_MAX_ROWS = 500
_CONSTANTS = {"true": "True", "false": "False", "null": "None"}


class Row(NamedTuple):
    label: str
    values: dict[str, Term]


def rows_of(decorators: Sequence[Term]) -> list[Row]:
    """A test with no table has one row, which has no label."""
    tables = [
        list(_table(decorator))
        for decorator in reversed(decorators)
        if decorator.dotted.endswith("mark.parametrize")
    ]
    return [
        Row(
            "-".join(row.label for row in chosen),
            {name: value for row in chosen for name, value in row.values.items()},
        )
        for chosen in islice(product(*tables), _MAX_ROWS)
    ]


def _table(call: Term) -> Iterator[Row]:
    given = dict(zip(("argnames", "argvalues"), call.arguments, strict=False)) | call.keywords
    listed = given.get("argnames", terms.NOTHING).literals()
    names = [name for part in listed for name in part.value.replace(",", " ").split()]
    source = given.get("argvalues", terms.NOTHING)
    rows = folding.rows(source)
    if rows is None:
        rows = [terms.operator("each", source)]
    for index, row in enumerate(rows):
        values = _values(row, len(names))
        named = folding.item(given.get("ids", terms.NOTHING), terms.number(index))
        if row.dotted == "pytest.param":
            named = row.keywords.get("id", named)
        pairs = dict(zip(names, values, strict=False))
        label = "-".join(_label(value, f"{name}{index}") for name, value in pairs.items())
        if named:
            label = named.value
        yield Row(label, pairs)


def _values(row: Term, width: int) -> list[Term]:
    if row.dotted == "pytest.param":
        return row.arguments
    if width == 1:
        return [row]
    if row.kind == "list":
        return list(row.parts)
    return [terms.member(row, str(position)) for position in range(width)]


def _label(value: Term, otherwise: str) -> str:
    if value.kind == "constant":
        return _CONSTANTS[value.value]
    if not value.is_literal:
        return otherwise
    return value.value


def is_label(reported: str, label: str) -> bool:
    """pytest escapes a label, and writes a whole number that is a float with its `.0`."""
    escaped = label.encode("unicode_escape").decode()
    return reported.replace(".0", "") == escaped.replace(".0", "")
