"""Per-test results for any other runner, from its JUnit XML report."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from glob import glob
from typing import IO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from heal_check import text
from heal_check.errors import Refused
from heal_check.model.entries import FAILURES
from heal_check.model.outcomes import Outcome
from heal_check.runners import signature

MAX_BYTES = 64 << 20
_MAX_DEPTH = 100
Stamps = dict[str, tuple[int, int, int]]


def stamps(pattern: str) -> Stamps:
    """The reports that a file name, folder or glob names now, each with what tells a rewritten one from it."""
    paths = (
        [pattern]
        if os.path.isfile(pattern)
        else glob(f"{pattern}/**/*.xml" if os.path.isdir(pattern) else pattern, recursive=True)
    )
    statuses = ((path, os.stat(path)) for path in sorted(paths))
    return {path: (status.st_ino, status.st_size, status.st_ctime_ns) for path, status in statuses}


def read(pattern: str, before: Stamps, root: str) -> list[Outcome]:
    """The results in the reports that were written since `before`. Raises Refused where they cannot be trusted."""
    now = stamps(pattern)
    fresh = [path for path, stamp in now.items() if before.get(path) != stamp]
    if not fresh:
        raise Refused(
            f"the JUnit report {pattern} is "
            + ("stale: this run did not write it" if now else "missing")
        )
    outcomes: dict[str, Outcome] = {}
    for path in fresh:
        if now[path][1] > MAX_BYTES:
            raise Refused(f"the JUnit report {path} is larger than {MAX_BYTES >> 20} MiB")
        try:
            with open(path, "rb") as file:
                for outcome in _cases(file, root):
                    # Some plugins write one element for each retry, and the failed ones read as passes.
                    earlier = outcomes.get(outcome.test)
                    if earlier and earlier.result not in FAILURES:
                        outcome = (
                            outcome._replace(result="flaky")
                            if outcome.result == "passed"
                            else outcome
                        )
                    outcomes[outcome.test] = (
                        earlier if earlier and earlier.result in FAILURES else outcome
                    )
        except DefusedXmlException:
            raise Refused(
                f"the JUnit report {path} declares entities, which heal does not expand"
            ) from None
        except (ParseError, ValueError, LookupError, OSError) as error:
            raise Refused(f"the JUnit report {path} is malformed: {error}") from None
    if not outcomes:
        raise Refused(f"the JUnit report {pattern} has no test cases")
    return list(outcomes.values())


def _cases(file: IO[bytes], root: str) -> Iterator[Outcome]:
    start = file.read(256)
    file.seek(
        max(start.find(b"<"), 0)
        if not start.partition(b"<")[0].removeprefix(b"\xef\xbb\xbf").strip()
        else 0
    )
    suites: list[Element] = []
    for event, element in iterparse(file, ("start", "end")):
        element.tag = element.tag.rpartition("}")[2]
        if event == "start":
            suites.append(element)
            if len(suites) > _MAX_DEPTH:
                raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
            continue
        suites.pop()
        if element.tag == "testcase" and suites:
            if element.get("name", "").strip():  # An interrupted pytest writes a nameless one.
                yield _outcome(element, suites[-1], root)
            suites[-1].remove(element)


def _outcome(case: Element, suite: Element, root: str) -> Outcome:
    test, children = _test_id(case, suite, root), {child.tag: child for child in case}
    try:
        seconds = float(case.get("time", "0").replace(",", "."))
    except ValueError:
        seconds = 0.0
    seconds = seconds if 0 <= seconds < 1e9 else 0.0
    for tag, result in (("failure", "failed"), ("error", "error")):
        if (problem := children.get(tag)) is not None:
            message = text.plain(problem.get("message") or problem.text or tag).strip()[:1000]
            found = signature.of(problem.get("type") or tag, message.partition("\n")[0])
            return Outcome(
                test, result, message, found, seconds, broken=message == "collection failure"
            )
    skipped = "skipped" in children or case.get("status", "").lower() in (
        "notrun",
        "disabled",
        "skipped",
    )
    retried = any(tag.startswith(("flaky", "rerun")) for tag in children)
    return Outcome(
        test, "skipped" if skipped else "flaky" if retried else "passed", seconds=seconds
    )


def _test_id(case: Element, suite: Element, root: str) -> str:
    name, owner = case.get("name", "").strip(), case.get("classname", "").strip()
    parts = owner.split(".")
    for size in range(len(parts), 0, -1) if re.fullmatch(r"[\w.]+", owner) else ():
        if os.path.isfile(module := "/".join(parts[:size]) + ".py"):
            return "::".join((os.path.relpath(module, root), *parts[size:], name))
    for file in (case.get("file"), owner, suite.get("file"), suite.get("name")):
        if file and os.path.isfile(file):
            return "::".join((os.path.relpath(os.path.realpath(file), root), *name.split(" > ")))
    place = owner if owner != name else ""
    return f"{place or suite.get('name') or 'junit'}::{name}"
