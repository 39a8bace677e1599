"""What `go test -exec` starts for each package. It narrows the run, and holds tests back."""

from __future__ import annotations

import os
import re
import subprocess

from heal_check_channel import Channel

from shims import common, go_arguments, go_reach

_DECLARATION = re.compile(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")
_MARK = "\x16"
"""Since Go 1.20, each line that go's JSON converter is to act on begins with this."""
_VERDICT = re.compile(_MARK + r"\s*--- (?:PASS|FAIL|SKIP): (\S+)")


def main(words: list[str]) -> int:
    folder, session, binary, *args = words
    channel = Channel(folder, session)
    package = channel.relative(".")
    run = go_arguments.option(args, "run") or ""
    if channel.plan["tests"]:
        planned = [test.split("::") for test in channel.plan["tests"]]
        names = [parts[1:] for parts in planned if parts[0] == package]
        if not names:
            return 0
        run = "|".join(map(go_arguments.pattern, names)) if all(names) else ""
    skip = go_arguments.option(args, "skip") or ""
    held = _held(channel, package, run, skip)
    stop = channel.take_database(package) or channel.confirm_database(package)
    if stop:
        common.emit(f"heal: {stop}\n")
        return common.UNREACHABLE
    skips = [skip, *(go_arguments.pattern(name.split("/")) for name in held)]
    command = [
        binary,
        f"-test.run={run}",
        f"-test.testlogfile={go_reach.log_file(channel, package)}",
        *(word for word in args if not word.startswith(("-test.run=", "-test.skip="))),
    ]
    if any(skips):
        command.insert(1, "-test.skip=" + "|".join(filter(None, skips)))
    if not held:
        os.execv(binary, command)
    # With -v, go asks for plain verbose output, which has no marks.
    rest = [word for word in command[1:] if not word.startswith("-test.v=")]
    return _run_with_failures([binary, "-test.v=test2json", *rest], held)


def _declared(folder: str, run: str) -> list[str]:
    """The top-level tests of a package that the pattern picks."""
    names = []
    for file in sorted(os.listdir(folder)):
        if file.endswith("_test.go"):
            names += _DECLARATION.findall(common.read(f"{folder}/{file}"))
    return [name for name in names if name != "TestMain" and go_arguments.picks(run, [name])]


def _is_skipped(skip: str, names: list[str]) -> bool:
    return bool(skip) and go_arguments.depth(skip) <= len(names) and go_arguments.picks(skip, names)


def _held(channel: Channel, package: str, run: str, skip: str) -> dict[str, str]:
    """The error of each test to hold back, by the name that go gives it."""
    watched = sorted(test for test in channel.watch if test.startswith(package + "::"))
    if not watched:
        return {}
    declared = _declared(".", run)
    tests = []
    wanted = []
    for function in declared:
        for test in watched:
            names = test.split("::")[1:]
            if names[0] == function and go_arguments.picks(run, names):
                if not _is_skipped(skip, names):
                    tests.append(test)
                    wanted.append(test)
        tests.append(f"{package}::{function}")
    alone = len(declared) == 1 and bool(wanted)
    if alone:
        folders = common.recall(common.shared_file(channel, "folders")) or []
        others = [
            each for each in filter(os.path.isdir, folders) if not os.path.samefile(each, ".")
        ]
        alone = not any(_declared(other, run) for other in others)
    errors = channel.held(tests, wanted, alone)
    return {"/".join(test.split("::")[1:]): error for test, error in errors.items()}


def _run_with_failures(command: list[str], held: dict[str, str]) -> int:
    """Go has no way to fail a test from outside, so their failures are added to its output."""
    pending = dict(held)
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    for raw in process.stdout or ():
        line = raw.decode(errors="surrogateescape")
        verdict = _VERDICT.search(line)
        if verdict and any(name.startswith(verdict[1] + "/") for name in held):
            _emit_failures(pending, verdict[1] + "/")
            line = re.sub(r"--- (?:PASS|SKIP): ", "--- FAIL: ", line, count=1)
        elif line in (f"{_MARK}PASS\n", f"{_MARK}FAIL\n"):
            _emit_failures(pending, "")
            line = f"{_MARK}FAIL\n"
        elif line == "testing: warning: no tests to run\n":
            continue
        common.emit(line)
    return common.exit_code(process) or 1


def _emit_failures(pending: dict[str, str], prefix: str) -> None:
    for name in [name for name in pending if name.startswith(prefix)]:
        error = "".join(f"    {line}\n" for line in pending.pop(name).splitlines())
        common.emit(f"{_MARK}=== RUN   {name}\n{error}{_MARK}--- FAIL: {name} (0.00s)\n")
