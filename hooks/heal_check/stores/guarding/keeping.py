"""Which saved copies of a database to keep, when it changes during one command after another."""

from collections.abc import Callable, Sequence

_LATEST_KEPT = 3


def surplus(oldest_first: Sequence[str], rows_in: Callable[[str], int]) -> list[str]:
    """All but the first copy, the fullest and the latest few.

    Later ones may hold only what a command wrote over the data. The first may be long out of date,
    if a development server has been at work since. Then the last of the fullest is the one to have.
    """
    candidates = oldest_first[1:-_LATEST_KEPT]
    if not candidates:
        return []
    fullest = max(reversed(oldest_first), key=rows_in)
    return [copy for copy in candidates if copy != fullest]
