"""`heal check`: picks the trees that the commit gate compares. It runs nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from heal_check import config, languages
from heal_check.config import schema
from heal_check.context import Context
from heal_check.errors import Unreachable, UsageError
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.home import BASELINE, RECORDS
from heal_check.model.source import Finding


def staged(context: Context, index_file: str | None = None) -> list[Finding]:
    return pending(context, Tree.index(context.objects, context.head, index_file))


def pending(context: Context, tree: Tree) -> list[Finding]:
    """A commit that is about to be made."""
    findings = against(context, [context.head, *_merge_heads(context)], tree, carry=True)
    return findings + _expired(context, tree)


def whole_tree(context: Context) -> list[Finding]:
    from heal_check.commit import audit

    tree = Tree.working(context.objects)
    try:
        has_baseline = tree.read(BASELINE) is not None
    except Missing:
        has_baseline = True
    if not has_baseline:
        base = _default_base(context)
        note = (
            f"there is no baseline, so skips from before {(base or 'the first commit')[:12]} are not enforced. "
            f"To write one: {context.heal} init"
        )
        findings = against(context, [base, *_merge_heads(context)], tree)
        return [
            *findings,
            *_expired(context, tree),
            Finding(None, BASELINE, 1, "no-baseline", "warning", note),
        ]
    findings = against(context, [context.head, *_merge_heads(context)], tree)
    told = {
        (finding.test, finding.file)
        for finding in findings
        if finding.level == "error" or finding.test is None
    }
    return (
        findings
        + [f for f in audit.audit(context, tree) if (f.test, f.file) not in told]
        + _expired(context, tree)
    )


def commit_range(context: Context, revisions: str) -> list[Finding]:
    start, dots, end = revisions.replace("...", "..").partition("..")
    tip = _commit(context, end or "HEAD")
    if dots and start and not start.strip("0"):  # What CI services give for a new branch.
        return pushed(context, tip, None, None)
    base = _commit(context, start or "HEAD")
    if not (merge_base := context.repo.ask("merge-base", base, tip)):
        raise _no_history(context, f"{start} and {end or 'HEAD'} have no merge base here")
    tree = Tree(context.objects, tip)
    return against(context, [merge_base], tree) + _expired(context, tree)


def pushed(context: Context, tip: str, remote_tip: str | None, remote: str | None) -> list[Finding]:
    """One pushed ref. A finding must be new against everything that the remote already has."""
    commit = context.repo.resolve(tip)
    if commit is None:  # A deletion, or a tag of something else.
        return []
    known = [revision for revision in [remote_tip and context.repo.resolve(remote_tip)] if revision]
    if remote is None:
        known += filter(None, [_default_base(context, commit, itself=False)])
    theirs = [f"--remotes={remote}"] if remote else []
    listing = (
        context.repo.ask("rev-list", "--boundary", commit, "--not", *known, *theirs) or ""
    ).split()
    tree, bases = (
        Tree(context.objects, commit),
        [line[1:] for line in listing if line.startswith("-")],
    )
    if bases or not listing:
        return against(context, bases[:8], tree)
    from heal_check.commit import audit

    return (
        audit.audit(context, tree) if tree.blob(BASELINE) else []
    )  # The whole history is new to the remote.


def against(
    context: Context, bases: Sequence[str | None], head: Tree, *, carry: bool = False
) -> list[Finding]:
    """The findings that are new against every base."""
    findings: list[Finding] | None = None
    for base in bases:
        tree = Tree(context.objects, base)
        changed, found = tree.changes(head), []
        if any(path in config.FILES for path in changed):
            schema.parse(config.find(head.read))
        if any(_may_matter(path, head) for path in changed):
            from heal_check.commit.comparison import Comparison

            found = Comparison(context, tree, head, changed).findings(
                carry=carry and len(bases) == 1
            )
        keys = {(finding.test or finding.file, finding.level) for finding in found}
        findings = (
            found
            if findings is None
            else [f for f in findings if (f.test or f.file, f.level) in keys]
        )
        if not findings:
            break
    return findings or []


def is_replaying(context: Context) -> bool:
    """Whether git is in a rebase, cherry-pick or revert, which a failing prepare-commit-msg would leave half done."""
    marks = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer")
    if any(os.path.exists(f"{context.repo.git_dir}/{name}") for name in marks):
        return True
    # A clean revert leaves no file of its own until it fails, but it has written the message for a merge.
    pending_message = (
        context.repo.read(os.path.relpath(f"{context.repo.git_dir}/MERGE_MSG", context.root)) or b""
    )
    return pending_message.startswith((b'Revert "', b'Reapply "')) or os.environ.get(
        "GIT_REFLOG_ACTION"
    ) in (
        "revert",
        "cherry-pick",
    )


def _may_matter(path: str, tree: Tree) -> bool:
    """A look at names alone, so that a commit which touches no test parses nothing."""
    if path.startswith(".heal/") or languages.configured_by(path):
        return True
    if not languages.package_of(path):
        return False
    if languages.looks_like_tests(path) or not path.endswith(".py"):
        return languages.looks_like_tests(path)
    folders = path.split("/")[:-1]
    configs = (
        "/".join([*folders[:depth], name])
        for depth in range(len(folders) + 1)
        for name in languages.PYTEST_CONFIGS
    )
    return any(b"python_files" in _content(tree, file) for file in configs)


def _content(tree: Tree, path: str) -> bytes:
    try:
        return tree.read(path) or b""
    except Missing:
        return b""


def _expired(context: Context, tree: Tree) -> list[Finding]:
    if not tree.folder(RECORDS):
        return []
    from heal_check.ledger import records

    today, advice = (
        time.strftime("%Y-%m-%d", time.gmtime()),
        f"Fix it, or see whether it passes now: {context.heal} recheck --lift",
    )
    return [
        Finding(
            record.test,
            record.path,
            1,
            "expired",
            "warning",
            f"its quarantine expired on {record.expires}. {advice}",
        )
        for record in records.load(tree)[0]
        if record.expires < today
    ]


def _merge_heads(context: Context) -> list[str]:
    """During pre-merge-commit there is no MERGE_HEAD yet, only a variable for each parent."""
    from heal_check import system

    listed = (system.read_file(f"{context.repo.git_dir}/MERGE_HEAD") or b"").decode().split()
    return listed or [
        name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")
    ]


def _default_base(context: Context, tip: str = "HEAD", *, itself: bool = True) -> str | None:
    """Where a commit left the default branch."""
    for branch in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
        base = context.repo.ask("merge-base", branch, tip)
        if base and (itself or base != tip):
            return base
    return context.head if itself else None


def _commit(context: Context, revision: str) -> str:
    if commit := context.repo.resolve(revision):
        return commit
    if os.path.exists(f"{context.repo.common_dir}/shallow"):
        raise _no_history(context, f"{revision} is not in this shallow clone")
    raise UsageError(
        f"bad ref: {revision} names no commit. Give a range such as origin/main..HEAD."
    )


def _no_history(context: Context, problem: str) -> Unreachable:
    deepen = " --unshallow" * os.path.exists(f"{context.repo.common_dir}/shallow")
    return Unreachable(
        f"{problem}. Fetch the history, then check again: "
        f"git fetch{deepen} origin '+refs/heads/*:refs/remotes/origin/*'"
    )
