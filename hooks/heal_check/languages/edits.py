"""How a language tells what an edit did: only debug output, or only code that never ran."""

from collections.abc import Collection
from typing import Protocol


class EditReader(Protocol):
    def behaviour(self, path: str, source: bytes, ran: Collection[str] | None = None) -> object:
        """A value that is equal for sources which differ only in layout and debug output.

        With `ran`, the names of the functions that a test ran, the other functions do not count
        either. A language whose probes report no functions ignores it. Raises Unparsed.
        """
