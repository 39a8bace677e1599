"""With `enforce = false`, the hook says and logs what it would have refused."""

from heal_check.agents import messages
from heal_check.agents.protocol import Answer
from heal_check.context import Context
from heal_check.model.entries import Entry

_MAX_LOGGED = 1000


def unless_observing(context: Context, refusal: Answer, subject: str, agent: str = "") -> Answer:
    """The refusal itself, or a note in its place. `subject` is the command, or what was refused."""
    if context.config.enforce:
        return refusal
    entry = Entry(
        kind="hook",
        agent=agent or context.agent,
        worktree=context.worktree,
        command=context.redact(subject)[:_MAX_LOGGED],
        reason=context.redact(refusal.text)[:_MAX_LOGGED],
    )
    with context.ledger.transaction() as view:
        view.append([entry])
    return Answer("note", messages.would_refuse(refusal.text))
