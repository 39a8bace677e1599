"""One Go package's events, turned into results and into the text that `go test` prints."""

from __future__ import annotations

import os
import re
from typing import Any

from heal_check_channel import Channel

from shims import common, go_arguments

_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME|ATTR)\b")
_HEADING = re.compile(r"\s*(?:===|---|#) ")
_TEST_START = r"^func |\.Run\("
_LOGGING = re.compile(r"\s*(?:defer )?\w+\.Logf?\(")
_ENDINGS = ("pass", "fail", "skip")
_KEPT_LINES = 2000


class Package:
    """Passes wait for the package's end, which may show them to be cached or beside the point."""

    def __init__(self, channel: Channel, folder: str, prints: bool, run: str) -> None:
        self.folder = folder
        self.id = channel.relative(folder)
        self.has_failure = False
        self.is_broken = False
        """It failed, and none of its tests did."""
        self.failed_build = ""
        self.crashed = False
        self.errors: list[str] = []
        """What each failure printed."""
        self._channel = channel
        self._prints = prints
        self._depth = go_arguments.depth(run)
        planned = [test for test in channel.plan["tests"] if test.startswith(self.id + "::")]
        if planned:
            self._depth = min(test.count("::") for test in planned)
        self._output: dict[str, list[str]] = {"": []}
        self._children: dict[str, list[str]] = {}
        self._ended: dict[str, str] = {}
        self._seconds: dict[str, float] = {}
        self._paused: set[str] = set()
        self._is_cached = False

    def note(self, event: dict[str, Any]) -> None:
        action = event["Action"]
        name = event.get("Test", "")
        if action == "output":
            self._add_output(name, event["Output"])
        elif action in ("run", "cont"):
            self._start(name, resumed=action == "cont")
        elif action == "pause":
            self._paused.add(name)
            self._channel.send("end", test=self._test(name))
        elif action in _ENDINGS and name:
            self._seconds[name] = event.get("Elapsed", 0)
            self._end(name, action)
        elif action in _ENDINGS:
            self.failed_build = event.get("FailedBuild", "")
            self._finish(failed=action == "fail")

    def report_broken(self, build_output: str) -> None:
        self._fail("", "error", build_output + self._stray_output())

    def _test(self, name: str) -> str:
        if not name:
            return self.id
        return "::".join([self.id, *name.split("/")])

    def _add_output(self, name: str, line: str) -> None:
        lines = self._output.setdefault(name, [])
        lines.append(line)
        del lines[_KEPT_LINES:-_KEPT_LINES]
        if not name and "\t(cached)" in line:
            self._is_cached = True

    def _start(self, name: str, resumed: bool) -> None:
        self._paused.discard(name)
        if not resumed:
            self._output.setdefault(name, [])
            # A subtest's own name may have a slash in it.
            parent = name.rpartition("/")[0]
            while parent and parent not in self._output:
                parent = parent.rpartition("/")[0]
            if name not in self._children.setdefault(parent, []):
                self._children[parent].append(name)
        self._channel.send("start", test=self._test(name), w=self.id, resumed=resumed)

    def _end(self, name: str, action: str) -> None:
        self._ended[name] = action
        self._channel.send("end", test=self._test(name))
        if action != "fail":
            return
        if not self._failed_children(name):
            self._fail(name, "failed", "".join(self._output.get(name, ())))
        if "/" not in name and self._prints:
            common.emit(self._render(name, ""))

    def _failed_children(self, name: str) -> list[str]:
        return [child for child in self._children.get(name, ()) if self._ended.get(child) == "fail"]

    def _render(self, name: str, indent: str) -> str:
        """Without -v, a test's verdict comes before its output."""
        lines = [line for line in self._output.get(name, ()) if not _PROGRESS.match(line)]
        verdicts = [line for line in lines if line.lstrip().startswith("--- FAIL: " + name)]
        ordered = [line.lstrip() for line in verdicts]
        ordered += [line for line in lines if line not in verdicts]
        below = [self._render(child, indent + "    ") for child in self._failed_children(name)]
        return "".join([*(indent + line for line in ordered), *below])

    def _unfinished(self) -> list[str]:
        """A panic in a goroutine, or go's own timeout, leaves a test with no result."""
        return [name for name in self._output if name and name not in self._ended]

    def _stray_output(self) -> str:
        lines = [line for name in (*self._unfinished(), "") for line in self._output[name]]
        return "".join(line for line in lines if not _PROGRESS.match(line))

    def _fail(self, name: str, result: str, output: str) -> None:
        self.has_failure = True
        self.errors.append(output)
        lines = [line.strip() for line in output.splitlines() if not _HEADING.match(line)]
        lines = [line for line in lines if line]
        panics = [line for line in lines if line.startswith(("panic:", "fatal error:"))]
        places = self._places(output)
        position = []
        if panics:
            self.crashed = True
            fields = {"error": "panic", "message": panics[0]}
            position = _position(places)
            if "test timed out" in panics[0]:
                result = "timeout"
        elif self.is_broken:
            fields = {"error": "build", "message": "\n".join(lines[:8])}
        else:
            fields = {"error": "failed", "message": "\n".join(lines[-8:])}
            # `t.Log` prints its place just as `t.Error` does.
            places = [place for place in places if not _only_logs(place)] or places
            position = _position(places)
            places.reverse()  # Earlier lines may still be logging, through a helper.
        self._channel.send(
            "result",
            test=self._test(name),
            result=result,
            seconds=self._seconds.get(name, 0),
            broken=self.is_broken,
            reach=common.key(self._channel, self.id),
            **fields,
            position=position,
            **self._where(places),
        )

    def _places(self, output: str) -> list[tuple[str, int]]:
        """A test names files from its package's folder, and the compiler from the working one."""
        places = []
        for file, line in re.findall(r"([^\s:]+\.go):(\d+)", output):
            paths = [os.path.join(self.folder, file), os.path.abspath(file)]
            path = next(filter(os.path.isfile, paths), None)
            if path and common.is_the_projects(self._channel, path):
                places.append((path, int(line)))
        return places

    def _where(self, places: list[tuple[str, int]]) -> dict[str, Any]:
        if not places:
            return {}
        path, line = places[0]
        return {"where": [path, line], "frame": f"{self._channel.relative(path)}:{line}"}

    def _finish(self, failed: bool) -> None:
        stray = self._stray_output()
        if self._prints and failed:
            common.emit(stray)
        elif self._prints:
            common.emit("".join(line for line in self._output[""] if line[:4] in ("ok  ", "?   ")))
        unfinished = self._unfinished()
        for name in unfinished:
            self._channel.send("end", test=self._test(name))
            is_waiting = any(child in unfinished for child in self._children.get(name, ()))
            if name not in self._paused and not is_waiting:
                self._fail(name, "error", stray)
        if failed and not self.has_failure:
            self.is_broken = True
            return
        if self.id in self._channel.watch and (self._ended or not failed):
            self._channel.send("loaded", test=self.id)
        for name in self._ended:
            self._report_unless_failed(name)

    def _report_unless_failed(self, name: str) -> None:
        below = [self._ended.get(child) for child in self._children.get(name, ())]
        is_partly_run = name.count("/") + 1 < self._depth
        # With a subtest filter that matches nothing, the parent still passes.
        if self._ended[name] == "fail" or (is_partly_run and not below):
            return
        if self._is_cached and self._test(name) in self._channel.watch:
            return  # It neither ran nor was skipped.
        result = "skipped"
        if self._ended[name] == "pass" and not self._is_cached and not is_partly_run:
            if not below or "pass" in below:
                result = "passed"
        if not (is_partly_run and self._test(name) in self._channel.watch):
            self._channel.send(
                "result", test=self._test(name), result=result, seconds=self._seconds[name]
            )


def _only_logs(place: tuple[str, int]) -> bool:
    path, line = place
    statement = "".join(common.read(path).split("\n")[line - 1 : line])
    return bool(_LOGGING.match(statement))


def _position(places: list[tuple[str, int]]) -> list[int]:
    """A test goes on after `t.Error`, so a later first error is further on, and so are fewer."""
    own = [place for place in places if place[0].endswith("_test.go")]
    if not own:
        return []
    return [*common.position(*own[0], _TEST_START), -len(own)]
