"""Reads the parts of a CREATE TABLE statement as the server prints it."""

from __future__ import annotations

from itertools import pairwise, takewhile
from typing import NamedTuple

from heal_check.stores.engines.mysql.tokens import Edit, Token, edited, split


class Clause(NamedTuple):
    """A column, key or constraint."""

    text: str
    keyword: str
    """Its first word, such as KEY or CONSTRAINT. A column has none."""
    name: str
    """Still in its quotes."""


def split_counter(statement: str) -> tuple[str, str | None]:
    """The statement without its next automatic id, and that id if the table has such a column."""
    if "AUTO_INCREMENT" not in statement:
        return statement, None
    tokens = split(statement)
    counter = None
    for index, token in enumerate(tokens):
        if token.is_keyword("AUTO_INCREMENT"):
            if token.depth == 0:
                value = tokens[index + 2]
                return edited(statement, [Edit(tokens[index - 1].end, value.end)]), value.text
            counter = "1"
    return statement, counter


def without_inherited_collations(statement: str) -> str:
    """MySQL prints the table's collation on each column, and reading that back pins it there."""
    tokens = split(statement)
    places = [index for index, token in enumerate(tokens) if token.is_keyword("COLLATE")]
    of_table = [tokens[index + 2].text for index in places if tokens[index].depth == 0]
    edits = [
        Edit(tokens[index - 1].end, tokens[index + 1].end)
        for index in places
        if tokens[index].depth == 1
        and tokens[index + 1].text in of_table
        and not tokens[index - 2].is_keyword("SET")
    ]
    return edited(statement, edits)


def may_have_lost_characters(statement: str) -> bool:
    """In an enum's values and in a default, the server prints `?` for an emoji or a stray byte."""
    if "?" not in statement:
        return False
    return any(
        token.kind == "string"
        and token.depth > 0
        and "?" in token.text
        and not previous.is_keyword("COMMENT")
        for previous, token in pairwise(split(statement))
    )


def sequences(statement: str) -> set[str]:
    """Those that its columns take their defaults from, still in their quotes."""
    tokens = split(statement)
    found = set()
    for index, token in enumerate(tokens):
        if token.is_keyword("NEXTVAL", "LASTVAL"):
            argument = takewhile(lambda each: each.text != ")", tokens[index + 2 :])
            found.add("".join(each.text for each in argument))
    return found


def clauses(statement: str) -> list[Clause]:
    groups: list[list[Token]] = [[]]
    for token in split(statement):
        if token.depth == 0 and groups[0]:
            break
        if token.depth == 1 and token.text == ",":
            groups.append([])
        elif token.depth > 0:
            groups[-1].append(token)
    return [
        Clause(
            text=statement[group[0].start : group[-1].end],
            keyword=group[0].text if group[0].kind == "word" else "",
            name=next((token.text for token in group if token.kind == "name"), ""),
        )
        for group in groups
    ]
