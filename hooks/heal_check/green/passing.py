"""What follows the run in which a red test goes green: the question, its answer, and the notes."""

from collections.abc import Sequence

from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.green import files, suspicion
from heal_check.green.files import Edits
from heal_check.green.memory import Red, failures_in
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak
from heal_check.policy import rerun

_MAX_FILES = 200


def judge(
    context: Context, passed: Sequence[Streak], left_out: Sequence[Streak], tree: str
) -> list[str]:
    if context.head is None:
        return []  # No test is committed.
    objects = context.differ.objects
    base = Tree(objects, context.head)
    head = Tree(objects, tree)
    try:
        edits = Edits(base, head, base.changes(head))
        turned = [_turned(context, edits, streak) for streak in passed if streak.failures]
        gone = [_turned(context, edits, streak) for streak in left_out if streak.failures]
        reds = [red for red in turned if red.subject != "file"]
        notes: list[str] = []
        # A plain fix of the code is neither parsed nor run again.
        if suspicion.bears_on(edits, [red.test for red in (*reds, *gone)]):
            from heal_check.green import asking

            reds, notes = asking.ask(context, edits, reds, gone)
    except Missing:  # A snapshot has been pruned, so nothing can be compared.
        return []
    entries = [_entry(context, red, tree) for red in reds if edits.changed]
    if entries:
        with context.ledger.transaction() as view:
            view.append(entries)
    return notes


def _turned(context: Context, edits: Edits, streak: Streak) -> Red:
    """A test as it stands if it is still the committed one: then the old test is what passed."""
    red_tree = Tree(edits.head.objects, failures_in(streak, context.worktree)[-1].get("tree"))
    since_red = [path for path in red_tree.changes(edits.head) if not path.startswith(".heal/")]
    fix = [path for path in since_red if files.is_code(path)][:_MAX_FILES]
    relevant = [
        path
        for path in edits.changed
        if path in fix or (not files.is_code(path) and path in since_red)
    ]
    return Red.of_streak(streak, context.worktree)._replace(
        commit=context.head,
        old="passes",
        files=tuple(relevant[:_MAX_FILES]),
        red_code={path: red_tree.blob(path) for path in fix},
        was_stopped=rerun.is_stopped(streak, context.config.limits),
    )


def _entry(context: Context, red: Red, tree: str) -> Entry:
    return {
        "kind": "green",
        "test": red.test,
        "subject": red.subject,
        "worktree": context.worktree,
        "head": red.commit,
        "tree": tree,
        "green": red.to_json(),
    }
