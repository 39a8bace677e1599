"""The start of an agent's session, and the start and the end of each of its turns.

Most turns leave no failure behind, and their end is answered without loading the ledger.
"""

from __future__ import annotations

import os

from heal_check.agents.sessions import Session
from heal_check.git.repo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.agents.protocol import Agent, Answer, Event

_RED_RESULTS = (b'"failed"', b'"error"', b'"timeout"', b'"refused"')
_MAX_SCAN = 1 << 22


def follow(agent: Agent, event: Event) -> Answer | None:
    repo = Repo(event.cwd)
    session = Session(repo.home, event.session)
    if event.kind == "stop":
        return _end_turn(repo, session, event)
    if event.kind == "said":
        session.last_words = event.last_words()
    elif event.kind == "prompt":
        session.begin_turn()
    else:
        _start(agent, repo, session)
    session.save()
    return None


def _start(agent: Agent, repo: Repo, session: Session) -> None:
    # A session also starts when its history is compacted, in the middle of a turn.
    if not session.is_known:
        session.begin_turn()
        session.takes_rewrites = agent.REWRITES
    exports_file = os.environ.get(agent.EXPORTS_FILE)
    if exports_file:
        from heal_check.install.typed import stubs

        exports = stubs.install(repo)
        with open(exports_file, "a", encoding="utf-8", errors="surrogateescape") as file:
            file.write(f"\n{exports}")
        session.has_exports = True
    session.forget_old_ones()


def _end_turn(repo: Repo, session: Session, event: Event) -> Answer | None:
    began = session.turn_time
    said = session.last_words
    has_failures = _has_failures(repo.home.log, session.turn_offset)
    # Saved first, so that the same failure can never send the agent back twice.
    session.begin_turn()
    session.save()
    if event.was_sent_back or not has_failures:
        return None
    from heal_check.agents import unreported

    return unreported.answer(event, began, said)


def _has_failures(log: str, offset: int) -> bool:
    """Whether a line past this offset may tell of a failure."""
    if not os.path.exists(log):
        return False
    size = os.path.getsize(log)
    if not 0 <= size - offset <= _MAX_SCAN:
        return True
    with open(log, "rb") as file:
        file.seek(offset)
        lines = file.read()
    return any(b'"result": ' + result in lines for result in _RED_RESULTS)
