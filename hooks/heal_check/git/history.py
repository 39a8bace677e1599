"""The commits of the work in hand, and the base that it started from."""

from typing import NamedTuple

from heal_check.git.repo import Repo

_USUAL_NAMES = ("main", "master", "trunk", "develop")


class Base(NamedTuple):
    commit: str
    name: str
    """What to call it: the default branch, or HEAD if there is none."""


class Commit(NamedTuple):
    id: str
    subject: str


def default_branch(repo: Repo) -> str | None:
    """Its name without a remote's: the one that origin calls its HEAD, else one of the usual."""
    named = repo.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    if named:
        return named.removeprefix("refs/remotes/origin/")
    configured = repo.ask("config", "init.defaultBranch")
    names = [*filter(None, [configured]), *_USUAL_NAMES]
    return next((name for name in names if _existing_refs(repo, name)), None)


def base(repo: Repo) -> Base | None:
    """The merge base with the default branch, or HEAD on that branch. None before any commit."""
    head = repo.resolve("HEAD")
    if head is None:
        return None
    branch = default_branch(repo)
    if branch is None:
        return Base(head, "HEAD")
    if repo.ask("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{branch}":
        return Base(head, branch)
    # The local branch and a remote's may be at different commits. git gives the later fork.
    fork = repo.ask("merge-base", head, *_existing_refs(repo, branch))
    return Base(fork, branch) if fork else Base(head, "HEAD")


def commits_since(repo: Repo, start: str, end: str) -> list[Commit]:
    """The line of commits that leads from `start`, which is left out, to `end`. Oldest first."""
    listing = repo.ask("rev-list", "--ancestry-path", "--format=%P%x00%s", f"{start}..{end}")
    rows = (listing or "").split("\n")
    known = {
        header.removeprefix("commit "): details.split("\0", 1)
        for header, details in zip(rows[::2], rows[1::2], strict=False)
    }
    line = []
    current: str | None = end
    while current in known:
        parents, subject = known[current]
        line.append(Commit(current, subject))
        current = next((parent for parent in parents.split() if parent in known), None)
    return line[::-1]


def _existing_refs(repo: Repo, branch: str) -> list[str]:
    patterns = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    refs = (repo.ask("for-each-ref", "--format=%(refname)", *patterns) or "").split()
    return [ref for ref in refs if ref.endswith(f"/{branch}")]
