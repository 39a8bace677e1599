"""Picks the trees that the commit gate compares."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from heal_check import system
from heal_check.commit import messages
from heal_check.context import Context
from heal_check.errors import Unreachable, UsageError
from heal_check.git.tree import Tree
from heal_check.home import BASELINE

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_MAX_BASES = 8


class Scope(NamedTuple):
    kind: Literal["commit", "push", "range", "working tree"]
    bases: Sequence[str | None]
    """A finding must be new against each of these. None stands for the empty tree."""
    head: Tree
    audits: bool = False
    """Whether every disabled test of `head` must be accounted for."""


def staged(context: Context, index_file: str | None = None) -> Scope:
    return pending(context, Tree.index(context.objects, context.head, index_file))


def pending(context: Context, tree: Tree) -> Scope:
    """A commit that is about to be made."""
    return Scope("commit", [context.head, *_merge_heads(context)], tree)


def working_tree(context: Context) -> Scope:
    """With no baseline to audit against, it is compared with the default branch."""
    tree = Tree.working(context.objects)
    has_baseline = tree.blob(BASELINE) is not None
    base = context.head
    if not has_baseline:
        base = next(_fork_points(context, "HEAD"), base)
    return Scope("working tree", [base, *_merge_heads(context)], tree, audits=has_baseline)


def commit_range(context: Context, revisions: str) -> Scope:
    start, dots, end = revisions.replace("...", "..").partition("..")
    end = end or "HEAD"
    tip = _commit(context, end)
    if dots and start and not start.strip("0"):
        # CI services give a row of zeros for a new branch.
        return pushed(context, tip, None, None)._replace(kind="range")
    merge_base = context.repo.ask("merge-base", _commit(context, start or "HEAD"), tip)
    if not merge_base:
        problem = f"{start} and {end} have no merge base here"
        raise Unreachable(messages.no_history(problem, is_shallow=_is_shallow(context)))
    return Scope("range", [merge_base], Tree(context.objects, tip))


def pushed(context: Context, tip: str, remote_tip: str | None, remote: str | None) -> Scope:
    """One pushed ref. A finding must be new against everything that the remote already has."""
    commit = context.repo.resolve(tip)
    tree = Tree(context.objects, commit)
    if commit is None:  # A deletion, or a tag of something else.
        return Scope("push", [], tree)
    known = []
    if remote_tip and context.repo.resolve(remote_tip):
        known.append(remote_tip)
    if remote:
        known.append(f"--remotes={remote}")
    else:
        known += [base for base in _fork_points(context, commit) if base != commit][:1]
    listing = (context.repo.ask("rev-list", "--boundary", commit, "--not", *known) or "").split()
    bases = [line[1:] for line in listing if line.startswith("-")]
    is_all_new = bool(listing) and not bases
    return Scope("push", bases[:_MAX_BASES], tree, is_all_new and tree.blob(BASELINE) is not None)


def _merge_heads(context: Context) -> list[str]:
    listed = system.read_file(f"{context.repo.git_dir}/MERGE_HEAD")
    if listed:
        return listed.decode().split()
    # During pre-merge-commit there is no MERGE_HEAD yet, only a variable for each parent.
    return [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]


def _fork_points(context: Context, tip: str) -> Iterator[str]:
    """Where a commit left each branch that may be the default one."""
    for branch in _DEFAULT_BRANCHES:
        base = context.repo.ask("merge-base", branch, tip)
        if base:
            yield base


def _commit(context: Context, revision: str) -> str:
    commit = context.repo.resolve(revision)
    if commit:
        return commit
    if _is_shallow(context):
        problem = f"{revision} is not in this shallow clone"
        raise Unreachable(messages.no_history(problem, is_shallow=True))
    raise UsageError(
        f"bad ref: {revision} names no commit. Give a range such as origin/main..HEAD."
    )


def _is_shallow(context: Context) -> bool:
    return os.path.exists(f"{context.repo.common_dir}/shallow")
