"""What keeps a whole Go file or package from running: its build constraint, name or Makefile."""

import re

from heal_check import text
from heal_check.languages.conditions import ALWAYS, NEVER, SOMETIMES, When, every, some
from heal_check.languages.files import Files, ancestors
from heal_check.languages.go import syntax
from heal_check.languages.source import Source
from heal_check.model.source import Mark

_PLATFORMS = (
    "aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1"
    "|windows|zos|386|amd64|arm|arm64|loong64|mips|mips64|mips64le|mipsle|ppc64|ppc64le|riscv64"
    "|s390x|wasm"
)
_SET_BY_TOOLCHAIN = (
    rf"{_PLATFORMS}|unix|cgo|race|msan|asan|gc|gccgo|boringcrypto|go1\.\d+|goexperiment\.\w+"
)


def file_marks(path: str, source: Source, files: Files) -> list[Mark]:
    marks = []
    platform = re.search(rf"_({_PLATFORMS})_test\.go$", path)
    if platform:
        marks.append(Mark("conditional", 0, path, None, platform[1]))
    constraint = syntax.build_constraint(source.data)
    if constraint is None:
        return marks
    expression = constraint[1].decode(errors="replace").strip()
    if b"+build" in constraint[0]:
        options = expression.partition("//")[0].split()
        expression = " || ".join(option.replace(",", " && ") for option in options)
    kind = _Constraint(expression, _asked_tags(path, files)).holds().negated().kind
    if kind:
        line = source.line_at(constraint.start())
        cause = f"the build constraint {expression}"
        marks.append(Mark("config" if kind == "skip" else kind, line, cause, None, expression))
    return marks


def _asked_tags(path: str, files: Files) -> set[str]:
    """The tags that a Makefile above a file passes."""
    content = " ".join(text.decode(files.peek(f"{folder}Makefile")) for folder in ancestors(path))
    lists = re.findall(r"-tags[= ](\"[^\"]*\"|'[^']*'|\S+)", content)
    return set(re.findall(r"\w+", " ".join(lists)))


class _Constraint:
    """Tags that the toolchain or a Makefile may set depend on the machine. Others are off."""

    def __init__(self, expression: str, asked: set[str]) -> None:
        self._tokens = re.findall(r"[\w.]+|&&|\|\||\S", expression)
        self._asked = asked

    def holds(self) -> When:
        try:
            result = self._alternatives()
        except (IndexError, RecursionError):
            return ALWAYS  # Go reports a malformed constraint, so it drops nothing quietly.
        if self._tokens:
            return ALWAYS
        return result

    def _take(self, token: str) -> bool:
        if self._tokens[:1] != [token]:
            return False
        self._tokens.pop(0)
        return True

    def _alternatives(self) -> When:
        sides = [self._conjunction()]
        while self._take("||"):
            sides.append(self._conjunction())
        return some(sides)

    def _conjunction(self) -> When:
        sides = [self._operand()]
        while self._take("&&"):
            sides.append(self._operand())
        return every(sides)

    def _operand(self) -> When:
        if self._take("!"):
            return self._operand().negated()
        if self._take("("):
            inner = self._alternatives()
            self._take(")")
            return inner
        tag = self._tokens.pop(0)
        may_be_set = tag in self._asked or re.fullmatch(_SET_BY_TOOLCHAIN, tag)
        if may_be_set:
            return SOMETIMES
        return NEVER


def skip_patterns(makefile: str, files: Files) -> list[str]:
    """The `-skip` patterns that apply to every `go test` of a Makefile."""
    return files.once(("go skips", makefile), lambda: _skip_patterns(files.peek(makefile)))


def _skip_patterns(makefile: bytes) -> list[str]:
    in_variables = []
    in_commands = []
    is_in_every_command = True
    for line in text.decode(makefile).replace("\\\n", " ").split("\n"):
        if line.lstrip().startswith("#") or not re.search(r"GOFLAGS|(?:go|GO[)}]) test", line):
            continue
        flag = re.search(r"-skip[= ]['\"]?([^\s'\"]+)", line)
        is_command = " test" in line
        if flag and is_command:
            in_commands.append(flag[1].replace("$$", "$"))
        elif flag:
            in_variables.append(flag[1].replace("$$", "$"))
        elif is_command:
            is_in_every_command = False
    if is_in_every_command:
        return in_variables + in_commands
    return in_variables


def flag_marks(path: str, name: str, files: Files) -> list[Mark]:
    for folder in ancestors(path):
        for makefile in (f"{folder}Makefile", f"{folder}GNUmakefile"):
            if any(_skips(pattern, name) for pattern in skip_patterns(makefile, files)):
                return [Mark("config", 0, f"-skip in {makefile}")]
    return []


def _skips(pattern: str, name: str) -> bool:
    """A pattern with a slash skips only subtests."""
    try:
        return "/" not in pattern and re.search(pattern, name) is not None
    except re.error:
        return False
