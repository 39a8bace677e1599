"""Finds where a definition names its own database, which a copy must not go on using.

The server prints most definitions without that name. It keeps it in a column's sequence, and
wherever the author of a view, routine, trigger or event wrote it.
"""

from __future__ import annotations

from collections.abc import Collection

from heal_check.stores.engines.mysql.tokens import Edit, Token, edited, split


def in_scratch_copy(statement: str, source: str, target: str) -> str:
    """The statement as `setup` would have written it, had it been given `target`.

    A scratch database has a random name, so each mention of it means that database.
    """
    return statement.replace(source.replace("`", "``"), target.replace("`", "``"))


def in_copy(
    statement: str, sql_mode: str, source: str, target: str, columns: Collection[str]
) -> str:
    """The statement with `target` for the user's database `source`. Strings stay as they are."""
    edits = []
    for token, _ in _qualifiers(split(statement, sql_mode), source, columns):
        quote = token.text[0] if token.kind == "name" else ""
        escaped = target.replace(quote, quote * 2) if quote else target
        edits.append(Edit(token.start, token.end, f"{quote}{escaped}{quote}"))
    return edited(statement, edits)


def left_out(statement: str, database: str, columns: Collection[str]) -> str:
    """For comparing views, which the server prints now with the name and now without."""
    qualifiers = _qualifiers(split(statement), database, columns)
    return edited(statement, [Edit(token.start, dot.end) for token, dot in qualifiers])


def _qualifiers(
    tokens: list[Token], database: str, columns: Collection[str]
) -> list[tuple[Token, Token]]:
    """Each `database.` and its dot. `columns` has the database's column names, in lower case.

    A table or an alias may have the database's name too. Then `shop.id` is its column.
    """
    texts = [token.text for token in tokens]
    mentions = [index for index, token in enumerate(tokens) if token.identifier == database]
    before_a_dot = [index for index in mentions if texts[index + 1 : index + 2] == ["."]]
    also_names_something_else = len(before_a_dot) < len(mentions)

    found = []
    for index in before_a_dot:
        if texts[index - 1] in (".", "@"):
            continue
        member = tokens[index + 2].identifier
        has_three_parts = texts[index + 3 : index + 4] == ["."]
        may_be_a_column = member is None or member.lower() in columns
        if has_three_parts or not (also_names_something_else and may_be_a_column):
            found.append((tokens[index], tokens[index + 1]))
    return found
