"""What cargo starts for each test binary, and nextest for each test."""

from __future__ import annotations

import os
import re
import subprocess

from heal_check_channel import Channel

from shims import common
from shims.cargo_binary import Binary, without_filters

_FAILED = 101
_NO_SUCH_TEST = "heal runs no test here"
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed;(.*) (\d+) filtered out(.*)")
_VERDICT = re.compile(r"(?m)^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED)")
_SLOW = re.compile(r"test (\S+) has been running for over")


def main(words: list[str]) -> int:
    folder, session, path, *args = words
    channel = Channel(folder, session, worker=os.environ.get("NEXTEST_TEST_GLOBAL_SLOT", ""))
    binary = Binary(channel, path)
    if "--list" in args or not binary.has_usual_harness():
        os.execv(path, [path, *args])
    chosen, ignored = binary.choose(args)
    names = _planned(channel, binary, chosen)
    for name in _planned(channel, binary, ignored):
        channel.send("result", test=binary.id(name), result="skipped")
    held = _held(channel, binary, names)
    stop = None
    if channel.worker:
        stop = channel.take_database(channel.worker)
    stop = stop or channel.confirm_database(channel.worker)
    if stop:
        common.emit(f"heal: {stop}\n")
        return common.UNREACHABLE
    running = [name for name in names if name not in held]
    if running != chosen:
        args = [*without_filters(args), "--exact", _NO_SUCH_TEST, *running, *ignored]
    return _Run(channel, binary, running, held).perform([path, *args])


def _planned(channel: Channel, binary: Binary, names: list[str]) -> list[str]:
    kept = set(channel.planned([binary.id(name) for name in names]))
    return [name for index, name in enumerate(names) if index in kept]


def _held(channel: Channel, binary: Binary, names: list[str]) -> dict[str, str]:
    tests = [binary.id(name) for name in names]
    wanted = [test for test in tests if test in channel.watch]
    alone = len(tests) == 1 and binary.workspace.get("matching", 0) <= 1
    errors = channel.held(tests, wanted, alone)
    return {name: errors[test] for name, test in zip(names, tests) if test in errors}


class _Run:
    def __init__(
        self, channel: Channel, binary: Binary, names: list[str], held: dict[str, str]
    ) -> None:
        self._channel = channel
        self._binary = binary
        self._names = names
        self._held = held

    def perform(self, command: list[str]) -> int:
        if os.isatty(1) and not any(word.startswith("--color") for word in command):
            command = [*command, "--color=always"]  # It sees a pipe, where the user has a terminal.
        if len(self._names) == 1:  # Of several, the harness does not say which are running.
            self._channel.start(self._binary.id(self._names[0]))
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        errors = common.ErrorCopy(process.stderr)
        lines = []
        for raw in process.stdout or ():
            line = raw.decode(errors="surrogateescape")
            lines.append(common.plain(line))
            slow = _SLOW.match(lines[-1])
            if slow:
                self._channel.start(self._binary.id(slow[1]))
            summary = _SUMMARY.match(lines[-1])
            if summary and self._held:
                line = self._with_held(summary)
            common.emit(line)
        code = common.exit_code(process)
        self._report("".join(lines), errors.text(), code)
        if self._held:
            return _FAILED
        return code

    def _with_held(self, summary: re.Match[str]) -> str:
        """The harness has no way to fail a test from outside, so its summary is amended."""
        passed, failed, middle, filtered, end = summary.groups()
        count = len(self._held)
        verdicts = "".join(f"test {name} ... FAILED\n" for name in self._held)
        errors = "".join(
            f"---- {name} stdout ----\n{text}\n\n" for name, text in self._held.items()
        )
        names = "".join(f"    {name}\n" for name in self._held)
        return (
            f"{verdicts}\nfailures:\n\n{errors}\nfailures:\n{names}\n"
            f"test result: FAILED. {passed} passed; {int(failed) + count} failed;{middle} "
            f"{max(int(filtered) - count, 0)} filtered out{end}\n"
        )

    def _report(self, output: str, errors: str, code: int) -> None:
        verdicts = dict(_VERDICT.findall(output))
        # Only the closing list is the same under --quiet and --nocapture.
        failed = set(output.rpartition("\nfailures:\n")[2].partition("test result: ")[0].split())
        if "test result: " in output and code in (0, _FAILED):
            verdicts = dict.fromkeys(self._names, "ok")
            if code:
                verdicts.update(dict.fromkeys(failed, "FAILED"))
        for name in self._names:
            if name not in verdicts:
                continue
            self._channel.start(self._binary.id(name))
            if verdicts[name] == "ok":
                self._send_pass(name)
            else:
                self._send_failure(name, _printed_by(name, output, errors))

    def _send_pass(self, name: str) -> None:
        result = "passed"
        if os.environ.get("NEXTEST_ATTEMPT", "1") != "1":
            result = "flaky"
        self._channel.send("result", test=self._binary.id(name), result=result)

    def _send_failure(self, name: str, printed: str) -> None:
        test = self._binary.id(name)
        if os.environ.get("NEXTEST_ATTEMPT") != os.environ.get("NEXTEST_TOTAL_ATTEMPTS"):
            self._channel.send("end", test=test)  # nextest will try again.
            return
        fields = self._binary.failure(name, printed)
        reach = self._binary.send_reach()
        self._channel.send("result", test=test, result="failed", reach=reach, **fields)


def _printed_by(name: str, output: str, errors: str) -> str:
    """Under --nocapture, a panic goes to standard error."""
    quoted = re.escape(name)
    captured = re.search(rf"(?ms)^---- {quoted} stdout ----\n(.*?)^(?:---- |failures:)", output)
    uncaptured = re.search(rf"(?ms)^thread '{quoted}'.*?(?=^thread '|\Z)", errors)
    if uncaptured:
        return uncaptured[0]
    if captured:
        return captured[1]
    return errors[-1000:]
