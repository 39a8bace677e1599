"""The two searches: for the fewest items that have an effect, and for where a line turns bad."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def runs_for_one_among(size: int) -> int:
    """The most runs that a search takes to find one polluter or commit, and to confirm it."""
    return math.floor(math.log2(size)) + 8


def fewest(items: Sequence[T], works: Callable[[list[T]], bool]) -> list[T]:
    """A selection of the items, in their order, that works and of which none can be spared.

    All of them together must work, and none at all must not. One item among N is found with at
    most log2(N) + 2 questions. Later items are preferred, and no question is asked twice.
    """
    answers = {tuple(range(len(items))): True, (): False}

    def ask(places: list[int]) -> bool:
        key = tuple(sorted(places))
        if key not in answers:
            answers[key] = works([items[place] for place in key])
        return answers[key]

    places = _halve(list(range(len(items))), ask)
    if len(places) > 1:
        places = _without_spares(_one_by_one(places, ask), ask)
    return [items[place] for place in places]


def _halve(places: list[int], ask: Callable[[list[int]], bool]) -> list[int]:
    """Bet that one item is enough. Returns the smallest selection that was seen to work."""
    proven = places
    while len(places) > 1:
        middle = len(places) // 2
        # The later half goes first, since a later test can undo what an earlier one did.
        if ask(places[middle:]):
            places = places[middle:]
            proven = places
        else:
            places = places[:middle]
    return places if ask(places) else proven


def _one_by_one(places: list[int], ask: Callable[[list[int]], bool]) -> list[int]:
    """The shortest tail that works starts with a needed item. Find it, keep it, and go on."""
    needed: list[int] = []
    while not ask(needed):
        works_from = 0
        fails_from = len(places)
        while fails_from - works_from > 1:
            middle = (works_from + fails_from) // 2
            if ask(needed + places[middle:]):
                works_from = middle
            else:
                fails_from = middle
        needed.append(places[works_from])
        places = places[works_from + 1 :]
    return needed


def _without_spares(places: list[int], ask: Callable[[list[int]], bool]) -> list[int]:
    """An item may have been needed only by another that has since been dropped."""
    for place in places[:-1]:
        rest = [other for other in places if other != place]
        if ask(rest):
            places = rest
    return places


def boundary(line: Sequence[T], is_good: Callable[[T], bool | None]) -> tuple[int, int]:
    """The places of a good item and of the next bad one, on a line from a good to a bad item.

    `is_good` gives None for an item that cannot be judged. Only such items lie between the two.
    """
    good = 0
    bad = len(line) - 1
    unjudged: set[int] = set()
    while open_places := [place for place in range(good + 1, bad) if place not in unjudged]:
        # Items that cannot be judged come in stretches, so go as far as possible from all others.
        known = [good, bad, *unjudged]
        place = max(open_places, key=lambda each: min(abs(each - other) for other in known))
        verdict = is_good(line[place])
        if verdict is None:
            unjudged.add(place)
        elif verdict:
            good = place
        else:
            bad = place
    return good, bad
