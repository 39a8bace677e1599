"""Reads test commands: what launches the runner, what it selects, and what may change results."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from heal_check.model import ids
from heal_check.runners import RUNNERS, TOOLS, Tool, runner
from heal_check.runners.launchers import program_name, unwrapped
from heal_check.runners.protocol import Flags

_IDLE = ("-h", "--help", "--version", "--list", "--list-tests", "--dry-run", "--watch")
_NO_EFFECT = ("time", "nice", "nohup", "exec", "command", "stdbuf", "corepack", "rtk")
_TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "turbo", "mise", "make", "just", "task")
_SOURCE_SUFFIXES = tuple({suffix for row in RUNNERS.values() for suffix in row.suffixes})
_QUIET = ("-s", "--silent", "--quiet")


class Arguments(NamedTuple):
    selection: list[str]
    options: list[str]
    """Those that may change results."""
    idle: bool
    """They make the runner do something else than run tests."""
    detail: tuple[str, ...] = ()
    """The options that ask for more output, sorted. `-vv` is both `-v` and `-vv`."""
    writes_report: bool = False
    hiding: tuple[str, ...] = ()
    """The options that leave out some of the usual output, sorted."""


class Command(NamedTuple):
    """A command line that starts a known runner directly."""

    runner: str
    launcher: list[str]
    arguments: Arguments


class _Argument(NamedTuple):
    name: str
    value: str | None = None

    def spelled(self) -> str:
        if self.value is None:
            return self.name
        return f"{self.name}={self.value}"

    def is_among(self, options: frozenset[str]) -> bool:
        return self.name in options or self.spelled() in options


def recognise(words: Sequence[str]) -> Command | None:
    for start in unwrapped(words):
        for name, row in RUNNERS.items():
            for program in row.programs:
                end = _end_of(program, words, start, name)
                if end is not None:
                    return Command(name, list(words[:end]), split(runner(name).flags, words[end:]))
    return None


def tool_of(words: Sequence[str]) -> Tool | None:
    """The program without a probe that a command asks for tests."""
    return next((tool for tool, args in _tool_calls(words) if _asks_for_tests(tool, args)), None)


def any_tool_of(words: Sequence[str]) -> Tool | None:
    """The program without a probe that a command starts. A build may run tests on its way."""
    return next((tool for tool, _ in _tool_calls(words)), None)


def _tool_calls(words: Sequence[str]) -> Iterator[tuple[Tool, Sequence[str]]]:
    """Each tool that a command starts, with its arguments."""
    for start in unwrapped(words):
        if words[start] in ("sh", "bash") and words[start + 1 :]:  # As in `sh ./mvnw test`.
            start += 1
        for tool in TOOLS.values():
            for program in tool.programs:
                end = _end_of(program, words, start)
                if end is not None:
                    yield tool, words[end:]


def canonical(words: Sequence[str]) -> list[str]:
    """One spelling for the ways to type a command, such as `npm t` and `npm run -s test`."""
    if not words:
        return []
    start = next((i for i in unwrapped(words) if program_name(words[i]) not in _NO_EFFECT), 0)
    program, *args = words[start:]
    if program not in _TASK_RUNNERS:
        return _without_display_options([program, *args])
    own = args[: args.index("--")] if "--" in args else args
    args = [word for word in own if word not in _QUIET] + args[len(own) :]
    if args[:1] in (["run"], ["run-script"]) and program not in ("make", "just", "task"):
        # Without `run`, any other name might mean one of the program's own commands.
        if args[1:2] == ["test"] and program != "bun":
            args = args[1:]
        else:
            args[0] = "run"
    elif args[:1] in (["t"], ["tst"]) and program in ("npm", "pnpm"):
        args[0] = "test"
    return [program, *args]


def hiding_options(words: Sequence[str]) -> list[str]:
    """The options with which a tool prints less of a failure, sorted."""
    for tool, args in _tool_calls(words):
        return sorted(tool.hiding.intersection(args))
    return []


def _without_display_options(words: list[str]) -> list[str]:
    """For a tool, as in `mvn -q test`. A launcher's own options stay."""
    for tool, args in _tool_calls(words):
        launcher = words[: len(words) - len(args)]
        return launcher + [word for word in args if not _any_matches([word], tool.display)]
    return words


def runs_tests(words: Sequence[str]) -> bool:
    """Whether a command starts a runner or a tool, and not just to list, watch or print help."""
    known = recognise(words)
    if known is not None:
        return not known.arguments.idle
    return tool_of(words) is not None


def _asks_for_tests(tool: Tool, args: Sequence[str]) -> bool:
    options, operands = _sort_for(tool, args)
    joined = [option + value for option, value in options]
    if _any_matches([*joined, *operands], (*_IDLE, *tool.idle)):
        return False
    goals = operands
    if tool.goal_options:
        lists = [value for option, value in options if option in tool.goal_options]
        goals = [goal for listed in lists for goal in listed.split(",")]
        if not goals:
            return True
    goals = [goal for goal in goals if not _any_matches([goal], tool.other_goals)]
    return not tool.goals or _any_matches(goals, tool.goals)


def _sort_for(tool: Tool, args: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """A tool's options, each with its value if it is known to take one, and its other words."""
    options = []
    operands = []
    words = iter(args)
    for word in words:
        if word in (*tool.valued, *tool.goal_options):
            options.append((word, next(words, "")))
        elif word[:2] in tool.goal_options:
            options.append((word[:2], word[2:].removeprefix("=")))
        elif word.startswith("-"):
            options.append((word, ""))
        else:
            operands.append(word)
    return options, operands


def _any_matches(words: Sequence[str], globs: Sequence[str]) -> bool:
    return any(fnmatchcase(word, glob) for word in words for glob in globs)


def _end_of(
    program: tuple[str, ...], words: Sequence[str], start: int, runner_name: str = ""
) -> int | None:
    """Where a program's own words end, if they begin at `start`."""
    script = RUNNERS[runner_name].script if runner_name else ""
    is_its_script = script and re.search(script, words[start])
    if program_name(words[start]) != program[0] and not is_its_script:
        return None
    end = start + 1
    for word in program[1:]:
        # Options may come before a subcommand, as in `go -C api test` or `cargo +nightly test`.
        while end < len(words) and words[end] != word and words[end].startswith(("-", "+")):
            if runner_name and words[end] in runner(runner_name).flags.valued:
                end += 1
            end += 1
        if word not in words[end : end + 1]:
            return None
        end += 1
    return end


def split(flags: Flags, args: Sequence[str]) -> Arguments:
    """Sort a runner's arguments by meaning. Those that only change the display are dropped."""
    groups: dict[str, list[str]] = {"display": [], "selection": [], "idle": [], "other": []}
    arguments = list(_parse(flags, args))
    passed_on = []
    for argument in arguments:
        if argument.name in flags.passed_on:
            passed_on += _words(flags, argument)
        else:
            groups[_meaning(flags, argument)] += _words(flags, argument)
    if passed_on:
        groups["other"] += ["--", *passed_on]
    return Arguments(
        groups["selection"],
        groups["other"],
        idle=bool(groups["idle"]),
        detail=_detail(flags, arguments),
        writes_report=any(argument.is_among(flags.reports) for argument in arguments),
        hiding=tuple(sorted(flags.hiding.intersection(each.spelled() for each in arguments))),
    )


def _meaning(flags: Flags, argument: _Argument) -> str:
    default = "other" if argument.name.startswith("-") else "selection"
    meaning = flags.meaning.get(argument.name, default)
    if meaning == "idle" and argument.value == "false":  # As in `--watchAll=false`.
        return "other"
    return meaning


def _parse(flags: Flags, args: Sequence[str]) -> Iterator[_Argument]:
    pending = list(reversed(args))
    while pending:
        word = pending.pop()
        name, equals, value = word.partition("=")
        if word == "--":
            continue
        if not word.startswith("-"):
            yield _Argument(word)
        elif _is_bundle(flags, word) and word[:2] in flags.valued:
            yield _Argument(word[:2], word[2:].removeprefix("="))
        elif _is_bundle(flags, word):
            pending.append(f"-{word[2:].removeprefix('=')}")
            yield _Argument(word[:2])
        elif equals:
            yield _Argument(name, value)
        elif pending and _takes(flags, name, pending[-1]):
            yield _Argument(name, pending.pop())
        else:
            yield _Argument(name)


def _is_bundle(flags: Flags, word: str) -> bool:
    return flags.bundled and len(word) > 2 and word[1] != "-" and word[:2] in flags.meaning


def _takes(flags: Flags, option: str, following: str) -> bool:
    """Whether a word is the option's value. An unknown option takes what names no test."""
    if option in flags.meaning:
        return option in flags.valued
    if following.startswith("-") or ids.has_name(following):
        return False
    if os.path.isfile(following):
        return not _may_hold_tests(following)
    return not following.startswith("./") and not ("test" in following and os.path.isdir(following))


def _may_hold_tests(path: str) -> bool:
    if path.endswith(_SOURCE_SUFFIXES):
        return "test" in path or "spec" in path
    return os.path.basename(path).startswith("test_")  # A plugin may collect other kinds of file.


def _words(flags: Flags, argument: _Argument) -> list[str]:
    """One spelling for each argument, which the runner accepts."""
    if flags.bundled and argument.value is not None and not argument.name.startswith("--"):
        return [argument.name, argument.value]
    return [argument.spelled()]


def _detail(flags: Flags, arguments: Sequence[_Argument]) -> tuple[str, ...]:
    found: set[str] = set()
    for argument in arguments:
        option = flags.aliases.get(argument.spelled(), argument.spelled())
        if option not in flags.detail and argument.name not in flags.detail:
            continue
        while option == "-" + "v" * (len(option) - 1) and option in found:
            option += "v"
        found.add(option)
    return tuple(sorted(found))
