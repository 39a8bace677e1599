"""Per-test results for a runner without a probe, from its JUnit XML reports."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from glob import glob
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from heal_check import system, text
from heal_check.errors import Refused
from heal_check.languages import PACKAGE_FOLDERS
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Result
from heal_check.model.outcomes import Outcome
from heal_check.runners import TOOLS, Tool, commands, signature

MAX_BYTES = 64 << 20
_MAX_DEPTH = 100
_PROBLEMS: dict[str, Result] = {"failure": "failed", "error": "error"}
_NOT_SEARCHED = (*PACKAGE_FOLDERS, "src", "vendor", "target", "build", "bin", "obj")
"""No module of a build lies inside one of these."""
_USUAL_PLACES = {place for tool in TOOLS.values() for place in tool.reports}
_CACHED_TASK = r"(?m)^> Task \S*:\w*[tT]est (?:UP-TO-DATE|FROM-CACHE)"
_DECLARATION = rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)[^>]*>"""
_COLOUR = r"(?:\x1b|&#0*27;|&#x0*1[bB];)\[[\d;]*m"
_FORBIDDEN = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);"
    r"|(?i:&#x0*(?:[0-8bcef]|1[\da-f]);)"
)

Stamps = dict[str, tuple[int, int, int]]


class _Case(NamedTuple):
    outcome: Outcome
    suite: Element
    omitted: str
    """The path of its suites, if its id leaves that out."""
    is_python: bool


def default_place(command: Sequence[str]) -> str | None:
    """Where a command may write its reports, as a pattern for `stamps` and `read`."""
    tool = commands.any_tool_of(command)
    if tool is None or not tool.reports:
        return None
    return "\n".join([*_named_reports(tool, command), *tool.reports])


def _named_reports(tool: Tool, command: Sequence[str]) -> list[str]:
    """The reports that a tool's own arguments or settings name."""
    if not tool.report_setting:
        return []
    settings = [text.decode(system.read_file(file) or b"") for file in tool.settings]
    written = "\n".join([*command, *settings])
    paths = re.findall(rf"""(?:{tool.report_setting})([^\n;]+?\.xml)""", written)
    # A part of the name may be filled in for each process or assembly.
    return [re.sub(r"<%.*?%>|\{\w+}", "*", path) for path in paths]


def why_none(output: str) -> str | None:
    """Why a build tool wrote no report, if its output tells."""
    if re.search(_CACHED_TASK, output):
        return (
            "Gradle ran no tests, since it found their last pass up to date. "
            "To run them anyway, add --rerun after the task's name."
        )
    return None


def stamps(pattern: str) -> Stamps:
    """The reports that there are now, each with what tells a rewritten one from it.

    Each line of the pattern is a file, a folder or a glob.
    """
    found = {}
    for path in sorted(path for line in pattern.split("\n") for path in _matches(line)):
        try:
            status = os.stat(path)
        except OSError:  # A broken link.
            continue
        found[path] = (status.st_ino, status.st_size, status.st_ctime_ns)
    return found


def _matches(pattern: str) -> list[str]:
    if os.path.isfile(pattern):
        return [pattern]
    if os.path.isdir(pattern):
        return glob(f"{pattern}/**/*.xml", recursive=True)
    top, _, in_a_module = pattern.partition("**/")
    if not os.path.isdir(top or ".") or f"**/{in_a_module}" not in _USUAL_PLACES:
        return glob(pattern, recursive=True)
    found = []
    for folder, below, _ in os.walk(top or "."):
        for path in glob(in_a_module, root_dir=folder, recursive=True):
            found.append(os.path.normpath(f"{folder}/{path}"))
        below[:] = [name for name in below if name not in _NOT_SEARCHED and name[0] != "."]
    return found


def read(pattern: str, before: Stamps, root: str) -> list[Outcome]:
    """The results in the reports written since `before`. Raises Refused if they are doubtful."""
    now = stamps(pattern)
    fresh = [path for path, stamp in now.items() if before.get(path) != stamp]
    name = pattern.replace("\n", " or ")
    if not now:
        raise Refused(f"the JUnit report {name} is missing")
    if not fresh:
        raise Refused(f"the JUnit report {name} is stale: this run did not write it")
    cases = [case for path in fresh for case in _read_file(path, now[path][1], root)]
    if not cases:
        raise Refused(f"the JUnit report {name} has no test cases")
    return _merged(_told_apart(cases))


def _read_file(path: str, size: int, root: str) -> list[_Case]:
    if size > MAX_BYTES:
        raise Refused(f"the JUnit report {path} is larger than {MAX_BYTES >> 20} MiB")
    try:
        with open(path, "rb") as file:
            try:
                return list(_cases(file, root))
            except (ParseError, ValueError):
                file.seek(0)
                return list(_cases(io.BytesIO(_repaired(file.read())), root))
    except DefusedXmlException:
        message = f"the JUnit report {path} declares entities, which heal does not expand"
        raise Refused(message) from None
    except (ParseError, ValueError, LookupError, OSError) as error:
        raise Refused(f"the JUnit report {path} is malformed: {error}") from None


def _repaired(report: bytes) -> bytes:
    """The report in UTF-8, less the characters that XML forbids.

    Some writers copy a test's output as it is, with its colour codes and stray bytes.
    """
    declaration = re.match(_DECLARATION, report)
    encoding = "utf-8"
    if declaration:
        encoding = declaration[1].decode()
        report = report[declaration.end() :]
    content = re.sub(_COLOUR, "", report.decode(encoding, errors="replace"))
    return re.sub(_FORBIDDEN, "", content).encode()


def _told_apart(cases: list[_Case]) -> list[_Case]:
    """Where suites of different names have a test of one id, the suite joins the id."""
    suites: dict[str, set[str]] = {}
    for case in cases:
        suites.setdefault(case.outcome.test, set()).add(case.omitted)
    told = []
    for case in cases:
        test = case.outcome.test
        if len(suites[test]) > 1 and case.omitted:
            test = ids.join(ids.place(test), case.omitted, ids.name(test))
        told.append(case._replace(outcome=case.outcome._replace(test=test)))
    return told


def _merged(cases: list[_Case]) -> list[Outcome]:
    """One outcome for each id. Rows of a data provider, and duplicate titles, share one."""
    sizes = Counter(case.suite for case in cases)
    merged: dict[str, _Case] = {}
    for case in cases:
        outcome = case.outcome
        earlier = merged.get(outcome.test)
        if earlier is None or earlier.outcome.result == "skipped":
            merged[outcome.test] = case
        elif earlier.outcome.result in FAILURES or outcome.result == "skipped":
            continue
        elif outcome.result != "passed":
            merged[outcome.test] = case
        elif earlier.suite is case.suite and _lists_retries(case, sizes[case.suite]):
            merged[outcome.test] = case._replace(outcome=outcome._replace(result="flaky"))
    return [case.outcome for case in merged.values()]


def _lists_retries(case: _Case, size: int) -> bool:
    """Some plugins write an element for each attempt, and the failed ones read as passes.

    pytest has no two tests of one id. Elsewhere a suite owns up to each test in its count.
    """
    declared = case.suite.get("tests", "")
    return case.is_python or not declared.isdigit() or int(declared) < size


def _cases(file: IO[bytes], root: str) -> Iterator[_Case]:
    # Some writers put blank lines before the declaration, which XML forbids.
    lead = file.read(256).partition(b"<")[0]
    file.seek(0 if lead.removeprefix(b"\xef\xbb\xbf").strip() else len(lead))
    parents: list[Element] = []
    for event, element in iterparse(file, ("start", "end")):
        element.tag = element.tag.rpartition("}")[2]
        if event == "start":
            parents.append(element)
            if len(parents) > _MAX_DEPTH:
                raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
            continue
        parents.pop()
        if element.tag == "testcase" and parents:
            if element.get("name", "").strip():  # An interrupted pytest writes a nameless one.
                yield _case(element, parents, root)
            parents[-1].remove(element)


def _case(element: Element, parents: list[Element], root: str) -> _Case:
    python_id = _python_id(element, root)
    if python_id:
        return _Case(_outcome(element, python_id), parents[-1], "", is_python=True)
    test, omitted = _id(element, parents, root)
    is_python = parents[-1].get("name") == "pytest"
    return _Case(_outcome(element, test), parents[-1], omitted, is_python)


def _outcome(case: Element, test: str) -> Outcome:
    children = {child.tag: child for child in case}
    seconds = _seconds(case)
    skipped = children.get("skipped")
    # Node reports a todo that fails as both, and still exits 0.
    is_todo = skipped is not None and skipped.get("type") == "todo"
    for tag, result in _PROBLEMS.items():
        problem = children.get(tag)
        if problem is not None and not is_todo:
            message = text.plain(problem.get("message") or problem.text or tag).strip()[:1000]
            found = signature.of(problem.get("type") or tag, message.partition("\n")[0])
            broken = message == "collection failure"
            return Outcome(test, result, message, found, seconds, broken)
    if skipped is not None or case.get("status", "").lower() in ("notrun", "disabled", "skipped"):
        return Outcome(test, "skipped", seconds=seconds)
    if any(tag.startswith(("flaky", "rerun")) for tag in children):
        return Outcome(test, "flaky", seconds=seconds)
    return Outcome(test, "passed", seconds=seconds)


def _seconds(case: Element) -> float:
    try:
        seconds = float(case.get("time", "0").replace(",", "."))
    except ValueError:
        return 0.0
    return seconds if 0 <= seconds < 1e9 else 0.0


def _python_id(case: Element, root: str) -> str | None:
    """Python's class names begin with a module, whose file can be found."""
    owner = case.get("classname", "").strip()
    if not re.fullmatch(r"[\w.]+", owner):
        return None
    parts = owner.split(".")
    for size in range(len(parts), 0, -1):
        module = "/".join(parts[:size]) + ".py"
        if os.path.isfile(module):
            name = case.get("name", "").strip()
            return ids.join(os.path.relpath(module, root), *parts[size:], name)
    return None


def _id(case: Element, parents: list[Element], root: str) -> tuple[str, str]:
    """A test's id, and the path of its suites if the id leaves that out."""
    name = case.get("name", "").strip()
    owner = case.get("classname", "").strip()
    suites = [parent.get("name", "").strip() for parent in parents if parent.tag == "testsuite"]
    suites = [suite for suite in suites if suite]
    files = (case.get("file"), owner, parents[-1].get("file"), *suites[-1:])
    file = next((path for path in files if path and os.path.isfile(path)), None)
    # Node calls every class "test", and jest-junit repeats the name.
    has_class = owner not in ("", "test", name)
    omitted = ""
    if has_class and suites and (file is None or not os.path.isfile(suites[0])):
        # With a class, the suites are usually the class again, or labels for the whole run.
        omitted = ids.join(*suites)
        suites = []
    suites = [suite for suite in suites if suite != owner and not os.path.isfile(suite)]
    if file is not None:
        titles = name.split(" > ")
        suites = [suite for suite in suites if not name.startswith(f"{suite} ")]
        place = os.path.relpath(os.path.realpath(file), root)
        return ids.join(place, *suites, *titles), omitted
    if has_class:
        return ids.join(owner, *suites, name), omitted
    return ids.join(*(suites or ["junit"]), name), omitted
