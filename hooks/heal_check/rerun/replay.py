"""Answers a refused command with the output of the run that it would repeat.

An agent that runs a test again mostly wants to read or filter its output. A bare refusal would
vanish in its `grep`, and look like a pass.
"""

import time
from collections.abc import Sequence
from contextlib import suppress

from heal_check import system
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.model.entries import Entry
from heal_check.rerun import messages
from heal_check.rerun.gate import Decision


def replay(
    context: Context, failure: Entry, refused: Sequence[Decision], echo: tuple[int, int] | None
) -> str:
    """Write the failure's output to the streams that it came on. Returns all of it."""
    parts = output.load_parts(context.home, failure.get("log"))
    if not parts:
        errors = [(each.streak.test, each.streak.failures[-1].get("error", "")) for each in refused]
        parts = [(1, messages.failures_without_output(errors))]
    if echo:
        heading = messages.replay_heading(time.time() - failure.get("at", 0))
        for stream, content in [(2, heading), *parts]:
            # The reader may have gone, as with `| head`. The refusal still follows.
            with suppress(OSError):
                system.write_all(echo[stream - 1], content.encode(errors="replace"))
    return "".join(content for _, content in parts)
