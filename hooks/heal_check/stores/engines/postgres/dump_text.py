"""Reads the text of a plain dump, without loading it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile, zip_longest
from typing import BinaryIO, NamedTuple

from heal_check import text
from heal_check.stores.engines.listing import Item, Listing
from heal_check.stores.reading import Table

_HEADING = re.compile(r"-- (?:Data for )?Name: (.*); Type: (.*); Schema: (.*); Owner: ")
_COPY = re.compile(r"COPY (.*?) (?:\((.*)\) )?FROM stdin;")
_SETVAL = re.compile(r"SELECT pg_catalog\.setval\('(.*)', (-?\d+), (true|false)\);")
_END_OF_ROWS = b"\\.\n"
_LAST_LINE = "-- PostgreSQL database dump complete"
# Each dump has a random key on these lines.
_RANDOM_LINES = ("\\restrict ", "\\unrestrict ")


class Block(NamedTuple):
    """The rows of one table. Its names are quoted as the dump has them."""

    table: str
    columns: str
    offset: int


class DumpText(Listing):
    def __init__(self, path: str) -> None:
        self._path = path
        self.blocks: dict[str, Block] = {}
        self.sequences: dict[str, str] = {}
        """By the quoted name of each, the statement that sets its position."""
        self._definitions: dict[str, str] = {}
        self._positions: dict[str, str] = {}
        with open(path, "rb") as file:
            self._read(file)
        tables = {
            name: (Table(block.columns.split(", ")), partial(self._rows_of, block))
            for name, block in self.blocks.items()
        }
        super().__init__(tables, self._definitions.copy)

    def counters(self) -> dict[str, str]:
        return self._positions

    def _read(self, file: BinaryIO) -> None:
        kind = ""  # The opening lines have none. They depend on the version of pg_dump alone.
        name = ""
        for raw in file:
            line = text.decode(raw).rstrip("\n")
            heading = _HEADING.match(line)
            copy = _COPY.fullmatch(line)
            setval = _SETVAL.fullmatch(line)
            if heading:
                kind = heading[2].lower()
                name = _shown(f"{heading[3]}.{heading[1]}")
            elif copy and kind == "table data":
                self.blocks[name] = Block(copy[1], copy[2] or "", file.tell())
                for _ in _until_the_end_of_rows(file):
                    pass
            elif setval and kind == "sequence set":
                self._positions[name] = _position(setval[2], is_called=setval[3] == "true")
                self.sequences[setval[1].replace("''", "'")] = line
            elif kind and line not in ("", "--", _LAST_LINE) and not line.startswith(_RANDOM_LINES):
                subject = f"{kind} {name}"
                self._definitions[subject] = self._definitions.get(subject, "") + f"{line}\n"

    def lines_of(self, block: Block) -> Iterator[bytes]:
        with open(self._path, "rb") as file:
            file.seek(block.offset)
            yield from _until_the_end_of_rows(file)

    def _rows_of(self, block: Block) -> Iterator[Item]:
        columns = block.columns.split(", ")
        for raw in self.lines_of(block):
            # A comma in a column's name makes two names of it.
            yield dict(zip_longest(columns, text.decode(raw).rstrip("\n").split("\t")))


def _until_the_end_of_rows(file: BinaryIO) -> Iterator[bytes]:
    return takewhile(_END_OF_ROWS.__ne__, file)


def _position(value: str, *, is_called: bool) -> str:
    return value if is_called else f"{value} (unused)"


def _shown(name: str) -> str:
    return name.removeprefix("public.").removeprefix("-.")
