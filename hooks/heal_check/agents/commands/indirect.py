"""Programs that start a command which is given in their arguments: xargs, find and containers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

_ENGINES = ("docker", "podman", "docker-compose", "podman-compose")
_XARGS_VALUED = (
    "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars"
)
_ENGINE_VALUED = "-c -H -l --context --host --config --log-level --connection --url"
_COMPOSE_VALUED = (
    "-f -p --file --project-name --project-directory --profile --env-file --ansi --progress "
    "--parallel"
)
# `run` and `exec` have a hundred options with a value, so these are the ones without.
_RUN_SWITCHES = (
    "-d -i -t -T -P -q --detach --interactive --tty --no-tty --no-TTY --rm --init --privileged "
    "--read-only --quiet --publish-all --no-healthcheck --oom-kill-disable --sig-proxy --build "
    "--no-deps --service-ports --use-aliases --remove-orphans --quiet-pull --quiet-build --help "
    "--dry-run"
)
_NOT_AWAITED = {"-d", "--detach", "--help", "--dry-run"}


def on_this_machine(program: str, arguments: Sequence[str]) -> Iterator[slice]:
    """The parts of the arguments that xargs or find runs as commands."""
    if program == "xargs":
        _, rest = leading_options(arguments, _among(_XARGS_VALUED))
        yield slice(len(arguments) - len(rest), None)
    elif program == "find":
        start = None
        for index, word in enumerate(arguments):
            if start is None and word in ("-exec", "-execdir"):
                start = index + 1
            elif start and (word == ";" or (word == "+" and arguments[index - 1] == "{}")):
                yield slice(start, index)
                start = None


def in_a_container(program: str, arguments: Sequence[str]) -> list[str]:
    """The command that docker or podman runs and waits for. Empty if there is none."""
    if program not in _ENGINES:
        return []
    if program.endswith("-compose"):
        arguments = ["compose", *arguments]
    _, words = leading_options(arguments, _among(_ENGINE_VALUED))
    options: dict[str, str] = {}
    if words[:1] in (["compose"], ["container"]):
        options, words = leading_options(words[1:], _among(_COMPOSE_VALUED))
    if words[:1] not in (["run"], ["exec"]):
        return []
    own, words = leading_options(words[1:], lambda flag: flag not in _RUN_SWITCHES.split())
    if _NOT_AWAITED & {*options, *own}:
        return []
    after_image = words[1:]
    return [*own.get("--entrypoint", "").split(), *after_image]


def leading_options(
    words: Sequence[str], takes_value: Callable[[str], bool]
) -> tuple[dict[str, str], list[str]]:
    """The options at the start, with bundles taken apart, and the words after them."""
    options = {}
    rest = list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word == "--":
            break
        if word.startswith("--"):
            flag, joined, value = word.partition("=")
            options[flag] = value
            if takes_value(flag) and not joined and rest:
                options[flag] = rest.pop(0)
            continue
        for position, letter in enumerate(word[1:], 2):
            options[f"-{letter}"] = ""
            if takes_value(f"-{letter}"):
                options[f"-{letter}"] = word[position:] or (rest.pop(0) if rest else "")
                break
    return options, rest


def _among(flags: str) -> Callable[[str], bool]:
    return lambda flag: flag in flags.split()
