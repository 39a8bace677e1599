"""One test in one worktree, played against the real policy and the real fold of the log."""

from heal_check.ledger import streaks
from heal_check.model.decisions import Ruling
from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.policy import charging, rerun, verification
from heal_check.policy.state import Request

LIMITS = Limits(max_attempts=2, free_attempts=2)
SUITE = 9
"""How many tests run when the test does not run alone."""


class World:
    """The tree has three parts: the code that the test reaches, debug output, and other code.

    Whether the test passes depends on the first, the database and its company alone.
    """

    def __init__(self, passes=lambda code, dirty, alone: False, limits=LIMITS):
        self.passes = passes
        self.limits = limits
        self.streaks = {}
        self.executions = []
        self.quarantined = False
        self.code = "0"
        self.prints = "0"
        self.other = "0"
        self.visiting = None
        """The code of the commit that is checked out in place of the work, if any."""
        self.dirty = False
        self.error = "e"

    @property
    def streak(self):
        return self.streaks.get("t")

    @property
    def tree(self):
        if self.visiting:
            return f"{self.visiting} commit commit"
        return f"{self.code} {self.prints} {self.other}"

    def play(self, steps):
        for name, *values in steps:
            if callable(getattr(self, name)):
                getattr(self, name)(*values)
            else:
                setattr(self, name, *values)
        return self

    def log(self, **entry):
        streaks.apply(self.streaks, {"test": "t", "worktree": "w", "at": 0, **entry}, 8)

    def request(self, database, **facts):
        state = State(self.tree, self.tree, database=database)
        is_visit = bool(self.streak and self.visiting)
        return Request(state, "w", visit=is_visit, **facts)

    def rule(self, alone=False, cause=False, detail=(), preceded_by=None, **facts):
        database = "dirty" if self.dirty else "clean"
        facts |= {"alone": alone, "cause": cause, "detail": detail, "preceded_by": preceded_by}
        request = self.request(database, **facts)
        if self.streak is None:
            return request, Ruling("attempt")
        return request, rerun.judge(self.streak, request, self.limits)

    def run(self, alone=False, cause=False, detail=(), preceded_by=None, **facts):
        """Returns the result, or the rule that refused it."""
        request, ruling = self.rule(alone, cause, detail, preceded_by, **facts)
        if ruling.code:
            return ruling.rule
        entry = {"alone": alone, "width": 1 if alone else SUITE, "detail": list(detail)}
        return self._execute(request, ruling, preceded_by=preceded_by, **entry)

    def look_back(self):
        """As `heal why` does when the base fails in the same way."""
        if self.streak:
            self.log(kind="why", old=True, signature_id=self.streak.failures[-1]["signature_id"])

    def verify(self, purpose="verify", repeats=1):
        """Returns the verdict, or None if it is refused."""
        request = self.request("clean", alone=True)
        ruling = verification.judge(
            self.streak, request, self.limits, purpose=purpose, repeats=repeats
        )
        if ruling.code:
            return None
        if ruling.rule == "reuse":
            return ruling.earlier["verdict"]
        passes = self.passes(self.tree.split()[0], False, True)
        verdict = verification.conclude(["passed" if passes else "failed"], self.streak, request)
        self._execute(request, ruling, verdict=verdict, repeats=repeats, rule=ruling.rule, width=1)
        return verdict

    def quarantine(self):
        verdict = self.verify("quarantine")
        if verdict and self.streak:
            attempts = charging.count_real_attempts(self.streak.failures, _differ_within_reach)
            self.quarantined |= verification.earns_quarantine(verdict, attempts, self.limits)

    def release(self, person=False):
        if self.streak and rerun.is_stopped(self.streak, self.limits):
            if rerun.may_release(self.streak, self.limits, person=person):
                self.log(kind="release", person=person)

    def _execute(self, request, ruling, **entry):
        entry |= request.state.fields() | {"kind": ruling.kind}
        was_dirty = request.state.database == "dirty"
        if self.passes(self.tree.split()[0], was_dirty, request.alone):
            entry["result"] = "passed"
            if ruling.look in ("alone", "order", "detail"):
                entry["look"] = ruling.look
            if self.streak:
                entry |= charging.assess_pass(self.streak, request, ruling.kind)
        else:
            look = "visit" if request.visit and not ruling.look else ruling.look
            edit = self._edit(request)
            failure = charging.Failure(self.error, ruling.kind, look, edit, request.alone)
            entry |= {"result": "failed", "signature_id": self.error}
            entry |= charging.assess_failure(self.streak, failure, self.limits)
        if ruling.kind == "verify":
            entry["kind"] = "verify"
        self.executions.append(entry)
        self.log(**entry)
        return entry["result"]

    def _edit(self, request):
        failures = self.streak.failures if self.streak else []
        if any(entry["tree"] == self.tree for entry in failures):
            return "none"
        code, prints, _ = self.tree.split()
        alike = [e["tree"].split() for e in failures if e["tree"].startswith(f"{code} ")]
        if not alike:
            return "change"
        if any(tree[1] == prints for tree in alike):
            return "outside reach"
        return "debug output"


def _differ_within_reach(earlier, later):
    return earlier["tree"].split()[0] != later["tree"].split()[0]
