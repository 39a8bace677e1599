"""Programs that start a command which is given in their arguments: xargs, find and container tools."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

_XARGS_VALUED = (
    "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars"
)
_ENGINE_VALUED = "-c -H -l --context --host --config --log-level --connection --url"
_COMPOSE_VALUED = "-f -p --file --project-name --project-directory --profile --env-file --ansi --progress --parallel"
# `run` and `exec` have a hundred options with a value, so these are the ones without.
_RUN_SWITCHES = (
    "-d -i -t -T -P -q --detach --interactive --tty --no-tty --no-TTY --rm --init --privileged --read-only --quiet "
    "--publish-all --no-healthcheck --oom-kill-disable --sig-proxy --build --no-deps --service-ports --use-aliases "
    "--remove-orphans --quiet-pull --quiet-build --help --dry-run"
)
_NOT_AWAITED = {"-d", "--detach", "--help", "--dry-run"}


def on_this_machine(program: str, arguments: Sequence[str]) -> Iterator[slice]:
    """The parts of the arguments that xargs or find runs as commands."""
    if program == "xargs":
        yield slice(_options(arguments, _XARGS_VALUED.split().__contains__)[1], None)
    elif program == "find":
        start = None
        for index, word in enumerate(arguments):
            if start is None:
                start = index + 1 if word in ("-exec", "-execdir") else None
            elif word == ";" or (word == "+" and arguments[index - 1] == "{}"):
                yield slice(start, index)
                start = None


def in_a_container(program: str, arguments: Sequence[str]) -> list[str]:
    """The command that docker or podman runs and waits for. Empty if there is none."""
    if program not in ("docker", "podman", "docker-compose", "podman-compose"):
        return []
    words = ["compose"] * program.endswith("-compose") + list(arguments)
    words = words[_options(words, _ENGINE_VALUED.split().__contains__)[1] :]
    options: dict[str, str] = {}
    if words[:1] in (["compose"], ["container"]):
        options, end = _options(words[1:], _COMPOSE_VALUED.split().__contains__)
        words = words[1 + end :]
    if words[:1] not in (["run"], ["exec"]):
        return []
    own, end = _options(words[1:], lambda flag: flag not in _RUN_SWITCHES.split())
    if _NOT_AWAITED & {*options, *own}:
        return []
    return [
        *own.get("--entrypoint", "").split(),
        *words[end + 2 :],
    ]  # Past the action, and the image or service.


def _options(
    words: Sequence[str], takes_value: Callable[[str], bool]
) -> tuple[dict[str, str], int]:
    """The options at the start, with bundles taken apart, and the index of the first word after them."""
    found: dict[str, str] = {}
    index = 0
    while index < len(words) and words[index].startswith("-"):
        word, index = words[index], index + 1
        if word == "--":
            break
        flag, joined, value = word.partition("=")
        if not word.startswith("--"):
            end = next(
                (i for i in range(1, len(word)) if takes_value(f"-{word[i]}")), len(word) - 1
            )
            found |= {f"-{letter}": "" for letter in word[1:end]}
            flag, joined, value = f"-{word[end]}", "", word[end + 1 :]
        if takes_value(flag) and not joined and not value and index < len(words):
            value, index = words[index], index + 1
        found[flag] = value
    return found, index
