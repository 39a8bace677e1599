"""What a module of the project imports and calls, read from its compiled code."""

from __future__ import annotations

import dis
import re
import sys
from types import CodeType
from typing import Any, Iterator

_open = open  # Tests may fake the file system.

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
_STORE_GLOBAL = dis.opmap["STORE_GLOBAL"]
_STORE_SUBSCR = dis.opmap["STORE_SUBSCR"]
_STORE_ATTR = dis.opmap["STORE_ATTR"]
_IS_FUNCTION = 0x02  # CO_NEWLOCALS, which the body of a module or a class lacks.
_IMPORTS_BY_NAME = frozenset(("import_module", "__import__", "importorskip", "import_string"))
_CACHED = re.compile(
    r"(?im)^[ \t]*@[\w.]*(?:cache|memo|once|lazy).*\n"
    r"(?:.*\n){0,8}?[ \t]*(?:async[ \t]+)?def[ \t]+(\w+)"
)
BODY = "<module>"


class Module:
    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._parts: dict[str, list[CodeType]] | None = None
        self._imports: dict[str, frozenset[str]] = {}
        self._remembering: frozenset[str] | None = None
        self.namespace: dict[str, Any] = {}

    @property
    def parts(self) -> dict[str, list[CodeType]]:
        """The code of each function and class by its bare name, and under BODY all of the rest."""
        if self._parts is None:
            self._parts = {}
            self._add(self._code, BODY)
        return self._parts

    def _add(self, code: CodeType, owner: str) -> None:
        parts = self.parts
        parts.setdefault(owner, []).append(code)
        for inner in code.co_consts:
            if not isinstance(inner, CodeType):
                continue
            if inner.co_name.startswith("<"):  # A lambda or a comprehension.
                self._add(inner, owner)
            elif inner.co_flags & _IS_FUNCTION:
                self._add(inner, inner.co_name)
            else:
                parts.setdefault(inner.co_name, []).append(inner)
                self._add(inner, owner)

    def imports(self, part: str) -> frozenset[str]:
        """The full names of the modules that a part may import, and of their packages."""
        if part not in self._imports:
            package = self.namespace.get("__package__") or ""
            codes = self.parts.get(part, ())
            names = {name for code in codes for name in _imported(code, package)}
            self._imports[part] = frozenset(names)
        return self._imports[part]

    def names(self, part: str) -> set[str]:
        """All that a part mentions, and so may call."""
        return {name for code in self.parts.get(part, ()) for name in code.co_names}

    def imports_by_name(self, part: str) -> bool:
        """Whether a part may import modules that no import statement names."""
        return not _IMPORTS_BY_NAME.isdisjoint(self.names(part))

    @property
    def remembering(self) -> frozenset[str]:
        """The functions that keep results between calls, whose work may be long done."""
        if self._remembering is None:
            found = set(_CACHED.findall(self._source()))
            for name, codes in self.parts.items():
                if any(self._keeps_state(code) for code in codes):
                    found.add(name)
            self._remembering = frozenset(found - {BODY})
        return self._remembering

    def _source(self) -> str:
        try:
            with _open(self._code.co_filename, encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def _keeps_state(self, code: CodeType) -> bool:
        """Whether it assigns to a global, into a global dictionary, or to its class."""
        if not code.co_flags & _IS_FUNCTION:
            return False
        operations = code.co_code[::2]
        if _STORE_GLOBAL in operations:
            return True
        if _STORE_ATTR in operations and code.co_varnames[:1] == ("cls",):
            return True
        if _STORE_SUBSCR in operations or "setdefault" in code.co_names:
            # `isinstance` would wake a lazy object, such as Django's settings.
            return any(issubclass(type(self.namespace.get(name)), dict) for name in code.co_names)
        return False


def _imported(code: CodeType, package: str) -> Iterator[str]:
    last = code.co_code[::2].rfind(_IMPORT_NAME) * 2
    if last < 0:
        return
    values: list[Any] = [0, None]
    for instruction in dis.get_instructions(code):
        if instruction.opcode == _IMPORT_NAME:
            level, members = values[-2:]
            yield from _spelled_out(instruction.argval, package, level, members)
        elif instruction.opname != "EXTENDED_ARG":
            values.append(instruction.argval)
        if instruction.offset >= last:
            return


def _spelled_out(name: str, package: str, level: Any, members: Any) -> Iterator[str]:
    parts = [part for part in name.split(".") if part]
    if level:
        parts = package.rsplit(".", level - 1)[0].split(".") + parts
    for size in range(1, len(parts) + 1):
        yield ".".join(parts[:size])
    full = ".".join(parts)
    namespace = namespace_of(sys.modules.get(full))
    if "__path__" not in namespace:
        return
    for member in members or ():
        if f"{full}.{member}" in sys.modules or (member not in namespace and member != "*"):
            yield f"{full}.{member}"


def namespace_of(module: object) -> dict[str, Any]:
    """A module's variables, without waking a lazy one."""
    try:
        namespace: dict[str, Any] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return namespace
