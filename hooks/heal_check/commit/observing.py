"""`enforce = false`: the commit gate says and logs what it would refuse, and refuses nothing."""

import os
from collections.abc import Sequence

from heal_check import text
from heal_check.commit import messages
from heal_check.commit.scopes import Scope
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.model.entries import Entry
from heal_check.model.source import Finding

_MAX_LOGGED = 50


def observe(context: Context, scope: Scope, findings: list[Finding]) -> list[Finding]:
    """The findings, with each error as a warning that says what would have been."""
    if scope.kind in ("commit", "push"):
        _log(context, scope, [finding for finding in findings if finding.level == "error"])
    return [_observed(finding) for finding in findings]


def _observed(finding: Finding) -> Finding:
    if finding.level != "error":
        return finding
    return finding._replace(level="warning", message=messages.observed(finding.message))


def _log(context: Context, scope: Scope, errors: Sequence[Finding]) -> None:
    """Several hooks judge one commit, and it is logged by the first."""
    subjects = [(error.rule, error.test, error.file) for error in errors]
    digest = text.digest(scope.kind, scope.bases, subjects)
    try:
        context.home.prepare()
        if os.path.exists(context.home.log):
            if any(entry.get("digest") == digest for entry in context.ledger.history(digest)):
                return
        entry = Entry(kind="check", digest=digest, worktree=context.worktree, head=context.head)
        entry["agent"] = context.agent
        entry["findings"] = [_logged(context, error) for error in errors[:_MAX_LOGGED]]
        with context.ledger.transaction() as view:
            view.append([entry])
    except (OSError, HealError):
        pass  # A gate that is only observing must not stop a commit over its log.


def _logged(context: Context, error: Finding) -> dict[str, str | int | None]:
    return error._replace(message=context.redact(error.message)).to_json()
