"""The order in which a failing run's tests started, kept so that `heal why` can run it again.

It lies beside the run's saved output, and is pruned with it.
"""

import json
import zlib
from collections.abc import Mapping, Sequence

from heal_check import system
from heal_check.context import Context
from heal_check.model.ids import TestId

Order = Mapping[str, Sequence[TestId]]
"""For each worker, its tests in the order in which they started."""


def save(context: Context, run: str, order: Order) -> None:
    if sum(len(tests) for tests in order.values()) < 2:
        return
    content = context.redact.known_values(json.dumps(order))
    # Ids repeat their files' names, so even the fastest level makes this a tenth of the size.
    system.write_file(_path(context, run), zlib.compress(content.encode(), 1))


def load(context: Context, run: str) -> Order:
    """Empty if the run had one test, had no probe, or was pruned."""
    try:
        order: Order = json.loads(zlib.decompress(system.read_file(_path(context, run)) or b""))
    except (zlib.error, ValueError):
        return {}
    return order


def _path(context: Context, run: str) -> str:
    return f"{context.home.logs}/{run.replace('/', '')}.order"
