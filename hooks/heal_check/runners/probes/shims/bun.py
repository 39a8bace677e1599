"""Stands in for `bun test`. Results come from its JUnit report, and errors from its output."""

from __future__ import annotations

import os
import re
import subprocess
from typing import Any, Iterator
from xml.etree import ElementTree

from heal_check_channel import Channel

from shims import common

_NODE_PROBES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "node")
_IDLE = ("-h", "--help", "--watch", "--hot")
_SOURCE = re.compile(r"\.[cm]?[jt]sx?(?:$|::)")
_FILE_HEADING = re.compile(r"(?m)^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$")
_VERDICT = re.compile(r"(?m)^(?:\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)(?: \[[\d.]+m?s\])?$")
_UNHANDLED = re.compile(r"(?s)# Unhandled error between tests\n-+\n(.*?)\n-{20,}")
_ERROR = re.compile(r"(?ms)^(error|\w*Error): .*?(?=^\s+at |\Z)")
_TEST_START = r"\b(?:it|test)\s*[.(]"


def main(words: list[str]) -> int:
    bun, _, *args = words
    channel = common.connect()
    if channel is None or any(word in _IDLE for word in args):
        os.execv(bun, [bun, "test", *args])
    version = common.output_of([bun, "--version"]).strip()
    channel.hello("bun", f"bun {version}", args)
    stop = channel.confirm_database("")
    if stop:
        common.emit(f"heal: {stop}\n")
        return common.UNREACHABLE
    report = _option(args, "--reporter-outfile")
    ours = []
    if report is None:
        report = common.shared_file(channel, "report")
        ours = ["--reporter=junit", f"--reporter-outfile={report}"]
    address = f"{channel.folder}\n{channel.session}"
    env = dict(os.environ)
    if os.isatty(2) and "NO_COLOR" not in env:
        env.setdefault("FORCE_COLOR", "1")  # It sees a pipe, where the user has a terminal.
    if any(_SOURCE.search(test) for test in (*channel.watch, *channel.plan["tests"])):
        files = [os.path.realpath(word) for word in args if _SOURCE.search(word)]
        common.keep(f"{channel.folder}/files-{channel.session}", files or ["unknown"])
        pattern = _option(args, "-t") or _option(args, "--test-name-pattern")
        env.update(HEAL_PROBE_BUN=address, HEAL_PROBE_BUN_PATTERN=pattern or "")
        ours += ["--preload", f"{_NODE_PROBES}/bun.cjs"]
    if channel.plan["off_limits"] or channel.plan["audit"]:
        env["HEAL_PROBE_BUN_SQLITE"] = address
        ours += ["--preload", f"{_NODE_PROBES}/bun-sqlite.cjs"]
    stale = common.read(report)
    process = subprocess.Popen([bun, "test", *ours, *args], stderr=subprocess.PIPE, env=env)
    errors = common.ErrorCopy(process.stderr)
    code = common.exit_code(process)
    written = common.read(report)
    results = _Results(channel, errors.text(), args)
    results.send("" if written == stale else written)
    if results.failing:
        common.output_of([bun, f"{_NODE_PROBES}/bun-reach.cjs", address, *results.failing])
    return code


def _option(args: list[str], name: str) -> str | None:
    for word, following in zip(args, [*args[1:], ""]):
        if word == name:
            return following
        if word.startswith(name + "="):
            return word.partition("=")[2]
    return None


def _cases(suite: ElementTree.Element, titles: list[str]) -> Iterator[tuple[list[str], Any]]:
    for child in suite:
        if child.tag == "testsuite":
            yield from _cases(child, [*titles, child.get("name", "")])
        elif child.tag == "testcase":
            yield [*titles, child.get("name", "")], child


class _Results:
    def __init__(self, channel: Channel, printed: str, args: list[str]) -> None:
        self._channel = channel
        self._is_filtered = any(word.startswith(("-t", "--test-name-pattern")) for word in args)
        self.failing: set[str] = set()
        self._printed: dict[str, str] = {}
        pieces = _FILE_HEADING.split(printed)
        for file, text in zip(pieces[1::2], pieces[2::2]):
            self._printed[file] = self._printed.get(file, "") + text

    def send(self, report: str) -> None:
        try:
            files = list(ElementTree.fromstring(report))
        except ElementTree.ParseError:
            files = []
        for suite in files:
            self._send_file(suite.get("file") or suite.get("name", ""), suite)
        for file, text in self._printed.items():
            unhandled = _UNHANDLED.search(text)
            if unhandled and os.path.isfile(file):
                fields = self._failure(file, unhandled[1])
                test = self._channel.relative(file)
                self._channel.send("result", test=test, result="error", broken=True, **fields)

    def _send_file(self, file: str, suite: ElementTree.Element) -> None:
        channel = self._channel
        place = channel.relative(file)
        if place in channel.watch:
            channel.send("loaded", test=place)
        # What a test printed, and its error, come before its verdict.
        pieces = _VERDICT.split(self._printed.get(file, ""))
        before = dict(zip(pieces[1::2], pieces[::2]))
        cases = [("::".join([place, *titles]), titles, case) for titles, case in _cases(suite, [])]
        planned = set(channel.planned([test for test, _, _ in cases]))
        for index, (test, titles, case) in enumerate(cases):
            fields: dict[str, Any] = {"test": test, "seconds": float(case.get("time") or 0)}
            if index not in planned:
                continue
            if case.find("skipped") is not None:
                if not self._is_filtered:  # The report does not tell a skip from a miss.
                    channel.send("result", result="skipped", **fields)
                continue
            channel.start(test)
            if case.find("failure") is None:
                channel.send("result", result="passed", **fields)
            else:
                fields.update(self._failure(file, before.get(" > ".join(titles), "")))
                channel.send("result", result="failed", **fields)

    def _failure(self, file: str, text: str) -> dict[str, Any]:
        path = os.path.realpath(file)
        self.failing.add(path)
        fields: dict[str, Any] = {"reach": common.key(self._channel, self._channel.relative(file))}
        errors = list(_ERROR.finditer(text))
        if not errors:
            return dict(fields, error="Error", message=text.strip()[-1000:] or "it failed")
        error = errors[-1]
        fields.update(error=error[1], message=re.sub(r"\n\s*\n", "\n", error[0])[:1000])
        frames = [
            (source, int(line))
            for source, line in re.findall(r"at (?:.*\()?(/[^\n]*?):(\d+):\d+", text[error.end() :])
            if common.is_the_projects(self._channel, source) and "/node_modules/" not in source
        ]
        for source, line in frames[:1]:
            fields.update(where=[source, line], frame=f"{self._channel.relative(source)}:{line}")
        for source, line in frames:
            if source == path:
                fields["position"] = common.position(source, line, _TEST_START)
        return fields
