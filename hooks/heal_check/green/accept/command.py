"""`heal accept`: writes the acceptance, stages it, and logs it."""

import os
import time

from heal_check import system, text
from heal_check.attempts import naming
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.git import history
from heal_check.git.tree import Tree
from heal_check.green import files, memory, messages
from heal_check.green.accept import covering
from heal_check.green.accept.stored import A_PERSON, Acceptance
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.policy.green.verdicts import needs_a_person

_MAX_REASON = 1000


def accept(context: Context, name: str, reason: str) -> str:
    working = Tree.working(context.objects)
    reds = memory.reds(context, working, context.streaks())
    test = _resolve(context, name, [red.test for red in reds], working)
    acceptance = Acceptance(
        test=test,
        reason=text.line(context.redact(reason), _MAX_REASON),
        by=A_PERSON if context.person else context.agent or "unknown",
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        token=os.urandom(8).hex(),
    )
    committed = Tree(context.objects, context.head)
    if _is_skipped(context.project(working), test):
        raise Refused(messages.no_skips(test, context.heal))
    own = [red for red in reds if acceptance.covers(red.test) and not red.is_spent(committed)]
    is_stopped = any(covering.is_stopped(context, red) for red in own)
    if needs_a_person(is_stopped=is_stopped, mode=context.config.quarantine) and not context.person:
        raise Refused(messages.only_a_person(test, context.heal, is_stopped=is_stopped))
    _store(context, acceptance)
    return messages.accepted_now(test, acceptance.path)


def _resolve(context: Context, name: str, red: list[TestId], working: Tree) -> TestId:
    """A test that was red, one that the working tree has, or one that this branch has deleted."""
    found = naming.matching(context, name, red, whole_words=True)
    found = found or naming.in_source(context, name)
    found = found or naming.matching(context, name, [*red, *_deleted(context, working)])
    if not found:
        return naming.resolve(context, name)
    return naming.only(name, found, red, "in this working tree")


def _deleted(context: Context, working: Tree) -> list[TestId]:
    start = history.base(context.repo)
    found = []
    commits = {context.head}
    if start:
        commits.add(start.commit)
    for commit in filter(None, commits):
        project = context.project(Tree(context.objects, commit))
        for path in filter(files.is_test_source, project.tree.changes(working)):
            try:
                found += [test.id for test in project.tests(path)]
            except Unparsed:
                continue
    return found


def _is_skipped(project: Project, test: TestId) -> bool:
    try:
        return any(declared.marked("skip") for declared in project.declarations(test))
    except Unparsed:
        return False


def _store(context: Context, acceptance: Acceptance) -> None:
    context.home.prepare()
    system.write_file(f"{context.root}/{acceptance.path}", acceptance.to_toml())
    # `git commit -a` would leave a new file behind, and with it the reason.
    context.repo.git("add", "--force", "--", acceptance.path)
    entry: Entry = {
        "kind": "accept",
        "test": acceptance.test,
        "reason": acceptance.reason,
        "agent": context.agent,
        "person": context.person,
        "worktree": context.worktree,
        "record": acceptance.path,
        "green": {"token": acceptance.token},
    }
    with context.ledger.transaction() as view:
        view.append([entry])
