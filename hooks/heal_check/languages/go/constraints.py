"""What keeps a whole Go file or package from running: build constraints, file names and `-skip` in a Makefile."""

from __future__ import annotations

import re

from heal_check import text
from heal_check.languages.conditions import ALWAYS, NEVER, SOMETIMES, When, every
from heal_check.languages.files import Files, ancestors
from heal_check.languages.source import Source
from heal_check.model.source import Mark

_PLATFORMS = (
    "aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos"
    "|386|amd64|arm|arm64|loong64|mips|mips64|mips64le|mipsle|ppc64|ppc64le|riscv64|s390x|wasm"
)
_DEPENDS = rf"{_PLATFORMS}|unix|cgo|race|msan|asan|gc|gccgo|boringcrypto|go1\.\d+|goexperiment\.\w+"


def file_marks(path: str, source: Source, project: Files) -> list[Mark]:
    marks = (
        [Mark("conditional", 0, path, None, m[1])]
        if (m := re.search(rf"_({_PLATFORMS})_test\.go$", path))
        else []
    )
    header = re.split(rb"(?m)^package ", source.data, maxsplit=1)[0]
    match = re.search(rb"(?m)^//go:build (.*)", header) or re.search(
        rb"(?m)^//\s*\+build (.*)", header
    )
    if match:
        expression = match[1].decode(errors="replace").strip()
        if b"+build" in match[0]:
            expression = " || ".join(
                option.replace(",", " && ") for option in expression.partition("//")[0].split()
            )
        makefiles = " ".join(
            text.decode(project.peek(f"{folder}Makefile")) for folder in ancestors(path)
        )
        asked = set(
            re.findall(
                r"\w+", " ".join(re.findall(r"-tags[= ](\"[^\"]*\"|'[^']*'|\S+)", makefiles))
            )
        )
        if kind := _built(expression, asked).negated().kind:
            line, cause = source.line_at(match.start()), f"the build constraint {expression}"
            marks.append(Mark("config" if kind == "skip" else kind, line, cause, None, expression))
    return marks


def _built(expression: str, asked: set[str]) -> When:
    """Platform and version tags depend on the machine. So do those that a Makefile asks for. Others are off."""
    import ast

    def value(node: ast.expr) -> When:
        if isinstance(node, ast.BoolOp):
            sides = list(map(value, node.values))
            return (
                every(sides)
                if isinstance(node.op, ast.And)
                else every(side.negated() for side in sides).negated()
            )
        return (
            value(node.operand).negated()
            if isinstance(node, ast.UnaryOp)
            else SOMETIMES
            if getattr(node, "value", 1)
            else NEVER
        )

    logic = re.sub(
        r"[\w.]+",
        lambda tag: "1" if tag[0] in asked or re.fullmatch(_DEPENDS, tag[0]) else "0",
        expression,
    )
    try:
        return value(
            ast.parse(
                logic.replace("&&", " and ").replace("||", " or ").replace("!", " not ").strip(),
                mode="eval",
            ).body
        )
    except (SyntaxError, RecursionError, MemoryError):
        return ALWAYS


def skip_patterns(makefile: str, project: Files) -> list[str]:
    """The `-skip` patterns that apply to every `go test` of a Makefile."""

    def read() -> list[str]:
        content = text.decode(project.peek(makefile)).replace("\\\n", " ")
        lines = [
            line
            for line in content.split("\n")
            if re.search(r"GOFLAGS|(?:go|GO[)}]) test", line) and not line.lstrip().startswith("#")
        ]
        found = [(line, re.search(r"-skip[= ]['\"]?([^\s'\"]+)", line)) for line in lines]
        everywhere = all(match for line, match in found if "GOFLAGS" not in line or " test" in line)
        return [
            match[1].replace("$$", "$")
            for line, match in found
            if match and (everywhere or " test" not in line)
        ]

    return project.once(("go skips", makefile), read)


def flag_marks(path: str, name: str, project: Files) -> list[Mark]:
    for makefile in (
        f"{folder}{file}" for folder in ancestors(path) for file in ("Makefile", "GNUmakefile")
    ):
        for pattern in skip_patterns(makefile, project):
            try:
                if "/" not in pattern and re.search(pattern, name):
                    return [Mark("config", 0, f"-skip in {makefile}")]
            except re.error:
                continue
    return []
