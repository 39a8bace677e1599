"""Explains a test that fails every time, by running it on earlier versions of the work."""

from heal_check.diagnosis.explanation import Details, Finding, unknown
from heal_check.diagnosis.history import History, Version
from heal_check.diagnosis.reasoning import outside_causes
from heal_check.diagnosis.reasoning.recorded_runs import Observation, RecordedRuns, Step, Trial
from heal_check.diagnosis.reasoning.regression import Regression, within_reach

_ABSENT = Observation("none", reason="absent")


class EarlierVersions:
    """`failing` is the trial that fails on the working tree, and `failure` what it showed."""

    def __init__(
        self, runs: RecordedRuns, history: History, failing: Trial, failure: Observation
    ) -> None:
        self._runs = runs
        self._history = history
        self._failing = failing
        self._failure = failure

    def regression(self) -> Finding | None:
        """None if no version is found on which the test passes."""
        history = self._history
        last_pass = history.last_pass()
        if last_pass and self._on(last_pass, "history").passed:
            return self._regression(last_pass)
        on_base = self._on_the_base()
        if on_base.passed:
            return self._regression(history.commits[0])
        for version in self._may_have_passed(on_base):
            if self._on(version, "history").passed:
                return self._regression(version)
        return None

    def explain(self) -> Finding:
        if finding := self.regression():
            return finding
        on_base = self._on_the_base()
        is_old = on_base.fails_like(self._failure.signature)
        if outside := self._outside_causes(self._history.last_pass(), is_old):
            return Finding("environment", outside, is_old)
        return self._by_the_base(on_base)

    def _on_the_base(self) -> Observation:
        if not self._history.commits:
            return _ABSENT
        return self._on(self._history.commits[0], "base")

    def _may_have_passed(self, on_base: Observation) -> list[Version]:
        """A test that does not pass on the base may have been added or mended since."""
        history = self._history
        later = history.commits[1:]
        candidates = [history.last_run_without_failure(), *later[-1:]]
        if not on_base.fails_like(self._failure.signature):
            # A test most often passes in the commit that adds it.
            with_test = (each for each in later if not history.lacks_test(each))
            candidates.append(next(with_test, None))
            return [each for each in candidates if each]
        tried = {history.tree, history.commits[0].tree}
        return [each for each in candidates if each and each.tree not in tried][:1]

    def _outside_causes(self, last_pass: Version | None, is_old: bool) -> Details:
        failure = self._failure
        details = outside_causes.signs(failure.error, failure.refused, failure.missing)
        if not details and is_old and (modules := outside_causes.absent_modules(failure.error)):
            details["missing"] = modules
        if failure.stale and not self._failing.rebuilt:
            details["builds"] = [
                {"build": built, "source": source} for built, source in failure.stale
            ]
        if last_pass and self._on(last_pass, "history").failed:
            # The very files on which it passed now fail.
            if config := self._history.config_changed_since(last_pass):
                details["config"] = config
        return details

    def _by_the_base(self, on_base: Observation) -> Finding:
        history = self._history
        if history.base is None:
            return unknown("no base")
        base = history.commits[0]
        details: Details = {"base": base.name, "base_name": history.base.name}
        if on_base.fails_like(self._failure.signature):
            return Finding("old", details | {"base_error": on_base.error}, old=True)
        if on_base.reason == "absent":
            changed = history.changed(base.tree, history.tree)
            return Finding("new", details | {"files": within_reach(changed, self._failure.reach)})
        if on_base.failed:
            details |= {"reason": "base differs", "base_error": on_base.error}
        else:
            details |= {"reason": "base unusable", "problem": on_base.error}
        return Finding("unknown", details)

    def _regression(self, good: Version) -> Finding:
        return Regression(self._runs, self._history, self._failing, self._failure).narrow(good)

    def _on(self, version: Version, step: Step) -> Observation:
        if self._history.lacks_test(version):
            return _ABSENT
        return self._runs.result(self._failing._replace(tree=version.tree), step)
