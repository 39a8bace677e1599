"""`heal check`: gathers the facts of a scope, and gives the policy's findings.

Most commits touch no test. Whatever only the others need is imported where it is used.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from heal_check import config, green, languages, system
from heal_check.commit import messages, scopes
from heal_check.commit.scopes import Scope
from heal_check.config import schema
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.git.tree import Tree
from heal_check.green.files import content
from heal_check.home import RECORDS
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, Record, TestCase

if TYPE_CHECKING:
    from heal_check.model.streak import Streak
    from heal_check.policy.commit.facts import Facts

_REPLAYS = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer")


class _Log(NamedTuple):
    streaks: Mapping[TestId, Streak]
    failing: list[TestId]
    """The tests that are failing in this worktree."""
    problem: str | None = None


class _Compared(NamedTuple):
    findings: list[Finding]
    pairs: Mapping[TestId, TestCase]


def staged(context: Context, index_file: str | None = None) -> list[Finding]:
    return judge(context, scopes.staged(context, index_file))


def pending(context: Context, tree: Tree) -> list[Finding]:
    return judge(context, scopes.pending(context, tree))


def pushed(context: Context, tip: str, remote_tip: str | None, remote: str | None) -> list[Finding]:
    return judge(context, scopes.pushed(context, tip, remote_tip, remote))


def judge(context: Context, scope: Scope, *, run: bool = False) -> list[Finding]:
    """The findings of a scope. Only with `run` is any test run."""
    log = _read_log(context)
    findings, pairs = _against_every_base(context, scope, log, run)
    findings += _about_the_tree(context, scope, findings)
    if scope.kind == "commit":
        findings += green.still_failing(context, scope.head, log.streaks, findings)
    if has_errors(findings) and not _is_enforced(context, scope):
        from heal_check.commit import observing

        findings = observing.observe(context, scope, findings)
    if scope.kind == "commit" and log.failing and not has_errors(findings):
        _carry_streaks(context, pairs, log.failing)
    return findings


def summary(context: Context, scope: Scope, findings: Sequence[Finding]) -> str:
    """What a reviewer should know of a scope, as Markdown."""
    base = scope.head
    if scope.bases:
        base = Tree(context.objects, scope.bases[0])
    return green.summary(context, base, scope.head, findings)


def has_errors(findings: Sequence[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def is_replaying(context: Context) -> bool:
    """Whether git is in a rebase, cherry-pick or revert, which a refusal would leave half done."""
    git_dir = context.repo.git_dir
    if any(os.path.exists(f"{git_dir}/{name}") for name in _REPLAYS):
        return True
    if os.environ.get("GIT_REFLOG_ACTION") in ("revert", "cherry-pick"):
        return True
    # A clean revert leaves no file of its own until it fails, but it has written its message.
    message = system.read_file(f"{git_dir}/MERGE_MSG") or b""
    return message.startswith((b'Revert "', b'Reapply "'))


def _is_enforced(context: Context, scope: Scope) -> bool:
    # A history that is all new has no base, so what it has committed is all there is to go by.
    deciding = scope.bases or [scope.head.root]
    return any(context.config_of(Tree(context.objects, base)).enforce for base in deciding)


def _read_log(context: Context) -> _Log:
    if not os.path.exists(context.home.log) and not context.written.ledger:
        return _Log({}, [])
    try:
        streaks = context.streaks()
    except (OSError, HealError) as error:
        return _Log({}, [], str(error))
    failing = [test for test, streak in streaks.items() if streak.failing_in(context.worktree)]
    return _Log(streaks, failing)


def _against_every_base(context: Context, scope: Scope, log: _Log, run: bool) -> _Compared:
    if not scope.bases:
        return _Compared([], {})
    first, *others = [Tree(context.objects, base) for base in scope.bases]
    findings, pairs = _against(context, first, scope.head, log, run)
    for base in others:
        if findings:
            repeated = set(map(_subject, _against(context, base, scope.head, log, run).findings))
            findings = [finding for finding in findings if _subject(finding) in repeated]
    if others:
        return _Compared(findings, {})  # A merge renames nothing of its own.
    return _Compared(findings, pairs)


def _subject(finding: Finding) -> tuple[str, str]:
    return finding.test or finding.file, finding.level


def _against(context: Context, base: Tree, head: Tree, log: _Log, run: bool) -> _Compared:
    changed = base.changes(head)
    if any(path in config.FILES for path in changed):
        schema.parse(config.find(head.read))  # A broken config is not committed.
    if not changed:
        return _Compared([], {})
    failing = green.red_tests(context, base, head, log.failing)
    findings: list[Finding] = []
    pairs: Mapping[TestId, TestCase] = {}
    scanned = None
    if any(_may_matter(path, head, failing) for path in changed):
        from heal_check.commit import comparison

        facts = comparison.gather(context, base, head, changed, failing)
        facts = facts._replace(streaks=list(log.streaks), log_problem=log.problem)
        findings = _findings(context, facts)
        pairs = facts.pairs
        scanned = (facts.old, facts.new)
    findings = green.review(
        context, base, head, changed, findings, log.streaks, run=run, scanned=scanned
    )
    return _Compared(findings, pairs)


def _findings(context: Context, facts: Facts) -> list[Finding]:
    from heal_check.policy.commit import rules

    return [messages.finding(ruling, facts, context.heal) for ruling in rules.judge(facts)]


def _may_matter(path: str, tree: Tree, failing: Sequence[TestId]) -> bool:
    """A look at little more than names, so that a commit which touches no test parses nothing."""
    if path.startswith(".heal/") or languages.configured_by(path):
        return True
    language = languages.of(path)
    if language is None:
        return False
    # Any source file may hold the flag that a failing test's skip depends on.
    return bool(failing) or language.may_affect_tests(path, lambda file: content(tree, file))


def _about_the_tree(context: Context, scope: Scope, told: Sequence[Finding]) -> list[Finding]:
    """The findings about the new tree as a whole, less those that the change has already had."""
    expired = []
    if scope.kind != "push":
        expired = _expired(scope.head)
    lacks_baseline = scope.kind == "working tree" and not scope.audits
    if not (expired or lacks_baseline or scope.audits):
        return []
    from heal_check.policy.commit.facts import Facts

    facts = Facts(expired=expired)
    if lacks_baseline:
        facts = facts._replace(no_baseline_since=scope.bases[0] or "")
    if scope.audits:
        from heal_check.commit import audit

        facts = facts._replace(audit=audit.gather(context, scope.head))
    settled = {
        (finding.test, finding.file)
        for finding in told
        if finding.level == "error" or finding.test is None or finding.rule == "born-disabled"
    }
    found = _findings(context, facts)
    return [f for f in found if f.rule == "expired" or (f.test, f.file) not in settled]


def _expired(tree: Tree) -> list[Record]:
    if not tree.folder(RECORDS):
        return []
    from heal_check.ledger import records

    today = time.strftime("%Y-%m-%d", time.gmtime())
    sound, _ = records.load(tree)
    return [record for record in sound if record.expires < today]


def _carry_streaks(
    context: Context, pairs: Mapping[TestId, TestCase], failing: Sequence[TestId]
) -> None:
    """A failing test keeps its streak under the name that the commit gives it."""
    if all(before.id == after for after, before in pairs.items()):
        return
    from heal_check.attempts.renames import rename_entries

    entries = rename_entries(context, pairs, failing)
    if entries:
        try:
            with context.ledger.transaction() as view:
                view.append(entries)
        except OSError:
            pass  # The next run follows the rename by itself.
