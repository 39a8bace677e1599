"""The whole-tree audit: each disabled test is in the baseline, has a record, or cites an issue."""

from functools import cache, cached_property

from heal_check import languages
from heal_check.cache import load, save
from heal_check.commit import inventory, record_changes
from heal_check.config.schema import Config
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.home import BASELINE
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.ledger import records
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.policy.commit.excuses import declaration, is_cited, is_recorded
from heal_check.policy.commit.facts import Audit, Unreadable
from heal_check.policy.pairing import pair

_MAX_COMMITS = 200


def gather(context: Context, tree: Tree) -> Audit:
    policy = context.config_of(Tree(context.objects, tree.root))
    tests, unparsed = inventory.disabled_tests(context, Project(tree, policy.markers))
    sound, malformed = records.load(tree)
    listed = (records.baseline(tree) or set()) | {record.marks for record in sound}
    history = _History(context, tree, policy, listed, listed - {test.id for test in tests})

    traced = _Traced(context, tree, (sorted(listed), sorted(policy.markers), policy.born_disabled))

    def is_known(test: TestCase) -> bool:
        if test.id in listed or languages.function_of(test.id) in listed or is_cited(test):
            return True
        if any(is_recorded(test, record) for record in sound):
            return True
        if traced.has(test) or history.explains(test):
            traced.add(test)
            return True
        return history.was_overlooked(test)

    # Subclasses share the declaration of a method that they inherit, and so its excuse.
    known = {declaration(test) for test in tests if is_known(test)}
    if not history.has_guessed:
        traced.save()
    return Audit(
        unexplained=[test for test in tests if declaration(test) not in known],
        malformed=malformed,
        unreadable=[Unreadable(path, error.line, str(error)) for path, error in unparsed.items()],
    )


class _Traced:
    """The tests that an earlier audit followed back to the baseline, at a git call for each.

    An answer holds on later commits, for as long as none of them touches the test's file.
    """

    def __init__(self, context: Context, tree: Tree, settings: object) -> None:
        self._repo = context.repo
        self._tree = tree
        self._file = f"{context.home.cache}/traced"
        self._key = (inventory.version_of_scanners(), settings)
        self._found: set[TestId] = set()

    def has(self, test: TestCase) -> bool:
        tests, touched = self._earlier
        return test.id in tests and test.file not in touched and test.file not in self._tree.overlay

    def add(self, test: TestCase) -> None:
        if test.file not in self._tree.overlay:
            self._found.add(test.id)

    def save(self) -> None:
        if self._found:
            save(self._file, (self._tree.root, self._found), self._key)

    @cached_property
    def _earlier(self) -> tuple[set[TestId], set[str]]:
        """The tests, and the files that have changed since."""
        commit, tests = load(self._file, self._key) or (None, set())
        head = self._tree.root
        if not commit or not head:
            return set(), set()
        listing = ("--format=", "--name-only", "--no-renames", "-m", "-z")
        touched = self._repo.ask("log", *listing, f"{commit}...{head}")
        if touched is None:
            return set(), set()
        return tests, {path.strip("\n") for path in touched.split("\0")}


class _History:
    """Follows a disabled test back through the changes that the commit gate let pass."""

    def __init__(
        self, context: Context, tree: Tree, policy: Config, listed: set[TestId], vacant: set[TestId]
    ) -> None:
        """`vacant` are the listed ids that no disabled test has now."""
        self._context = context
        self._tree = tree
        self._policy = policy
        self._listed = listed
        self._vacant = vacant
        self.has_guessed = False
        """Whether an answer rests on a shallow clone's missing history."""
        self._pairs: dict[object, dict[TestId, TestCase]] = {}
        self._last_change = cache(self._find_last_change)

    def explains(self, test: TestCase) -> bool:
        """Whether the test was listed or cited under an earlier name, and disabled ever since."""
        commit = self._tree.root
        earlier = self._step(commit, self._tree, test)
        for _ in range(_MAX_COMMITS):
            if earlier is None or commit is None:
                return self._policy.born_disabled == "warning"
            if not earlier.disabled:
                return False
            if earlier.id in self._listed or is_cited(earlier):
                return True
            changed_in, *parents = self._last_change(commit, earlier.file) or [commit]
            if not parents:  # It is the first commit, or the edge of a shallow clone.
                return self._policy.born_disabled == "warning" or self._claim(test)
            commit, earlier = self._in_a_parent(changed_in, parents, earlier)
        return False

    def was_overlooked(self, test: TestCase) -> bool:
        """Whether it was disabled when the baseline was written, by a heal that did not see it."""
        adopted = self._at_adoption
        if adopted is None or test.id in (records.baseline(adopted.tree) or set()):
            return False
        return record_changes.disabled(adopted, test.id) is not None

    @cached_property
    def _at_adoption(self) -> Project | None:
        """The baseline as it was first committed, beside the tests that it was written from."""
        if self._tree.root is None:
            return None
        query = ("log", "--diff-filter=A", "--format=%H %P", self._tree.root, "--", BASELINE)
        additions = (self._context.repo.ask(*query) or "").splitlines()
        commit, *parents = additions[-1].split() if additions else [""]
        if not parents:
            return None
        objects = self._context.objects
        baseline = {BASELINE: Tree(objects, commit).blob(BASELINE)}
        return Project(Tree(objects, parents[0], baseline), self._policy.markers)

    def _in_a_parent(
        self, commit: str, parents: list[str], test: TestCase
    ) -> tuple[str, TestCase | None]:
        """A parent of a commit, and what a test was there. One where it was disabled is best."""
        tree = Tree(self._context.objects, commit)
        steps = [(parent, self._step(parent, tree, test)) for parent in parents]
        return next((step for step in steps if step[1] and step[1].disabled), steps[0])

    def _claim(self, test: TestCase) -> bool:
        """With no history to follow, a listed test that is gone stands for one that is unlisted."""
        if not self._vacant or not self._is_shallow:
            return False

        def unlikeness(other: TestId) -> tuple[bool, bool, str]:
            has_other_title = ids.title(other) != ids.title(test.id)
            return has_other_title, ids.place(other) != ids.place(test.id), other

        self.has_guessed = True
        self._vacant.remove(min(self._vacant, key=unlikeness))
        return True

    @cached_property
    def _is_shallow(self) -> bool:
        return self._context.repo.ask("rev-parse", "--is-shallow-repository") == "true"

    def _find_last_change(self, start: str, file: str) -> list[str]:
        """The last commit that changed a file, followed by its parents."""
        query = ("--literal-pathspecs", "log", "-1", "--format=%H %P", start, "--", file)
        return (self._context.repo.ask(*query) or "").split()

    def _step(self, commit: str | None, head: Tree, test: TestCase) -> TestCase | None:
        """What a test of `head` was in an earlier commit."""
        base = Tree(self._context.objects, commit)
        key = (commit, head.root, bool(head.overlay))
        try:
            changed = base.changes(head)
            if test.file not in changed:
                return test
            if key not in self._pairs:
                self._pairs[key] = pair(self._tests(base, changed), self._tests(head, changed))
        except Missing:
            return None
        return self._pairs[key].get(test.id)

    def _tests(self, tree: Tree, paths: list[str]) -> list[TestCase]:
        project = Project(tree, self._policy.markers)
        found = []
        for path in filter(project.is_test_file, paths):
            try:
                found += project.tests(path)
            except Unparsed:
                continue
        return found
