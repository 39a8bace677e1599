"""Splits a statement into tokens, so that a name is never confused with a string or a comment."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Kind = Literal["word", "name", "string", "symbol"]
"""A word is a keyword or a bare name. A name is a quoted one."""

# The server runs what is in /*! */ and /*M! */, so those are not comments.
_SKIPPED = r"\s+|\#[^\n]*|--(?=\s)[^\n]*|/\*(?!M?!).*?\*/"
_WORD = r"[\w$\x80-\U0010ffff]+"


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    depth: int
    """How many parentheses are open around it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def identifier(self) -> str | None:
        """The name that it spells, if it can be one."""
        if self.kind == "name":
            quote = self.text[0]
            return self.text[1:-1].replace(quote * 2, quote)
        if self.kind == "word":
            return self.text
        return None

    def is_keyword(self, *keywords: str) -> bool:
        return self.kind == "word" and self.text.upper() in keywords


def split(statement: str, sql_mode: str = "") -> list[Token]:
    """`sql_mode` decides what a backslash and a double quote mean."""
    modes = sql_mode.split(",")
    escapes = "NO_BACKSLASH_ESCAPES" not in modes
    names = [_between("`", escapes=False)]
    strings = [_between("'", escapes=escapes)]
    if "ANSI_QUOTES" in modes:
        names.append(_between('"', escapes=False))
    else:
        strings.append(_between('"', escapes=escapes))
    pattern = f"(?s){_SKIPPED}|({_WORD})|({'|'.join(names)})|({'|'.join(strings)})|(.)"
    kinds: tuple[Kind, ...] = ("word", "name", "string", "symbol")

    tokens = []
    depth = 0
    for match in re.finditer(pattern, statement):
        if match.lastindex is None:
            continue
        if match[0] == ")":
            depth -= 1
        tokens.append(Token(kinds[match.lastindex - 1], match[0], match.start(), depth))
        if match[0] == "(":
            depth += 1
    return tokens


def _between(quote: str, *, escapes: bool) -> str:
    if escapes:
        return rf"{quote}(?:[^{quote}\\]|\\.|{quote}{quote})*+{quote}"
    return rf"{quote}(?:[^{quote}]|{quote}{quote})*+{quote}"


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def edited(statement: str, edits: list[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        statement = statement[: edit.start] + edit.text + statement[edit.end :]
    return statement
