"""Terms: source code in a form that is the same for every language.

Each language *lowers* its syntax tree to terms, so that what a test checks is worked out, and
compared, in one place. Layout, comments, types and the spelling of literals are gone by then.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

TermKind = Literal[
    # Values. The comments give `value`, and then `parts`.
    "name",  # A variable, or a name from the language or its test libraries.
    "code",  # A name that comes from the code under test.
    "module",  # Its path, or else its name as imported.
    "text",
    "number",
    "constant",  # true, false, null, undefined, or zero for a field that a Go literal leaves out.
    "wildcard",  # Stands for many values, as `mock.ANY` does.
    "member",  # The name; the owner.
    "index",  # The owner and the key.
    "call",  # The callee and the arguments.
    "keyword",  # The name of an argument; its value.
    "operator",  # Its sign; the operands.
    "list",
    "map",  # `struct` in Go; pairs.
    "pair",  # The key and the value.
    "function",  # The name; a list of parameters, a block and a list of decorators.
    "class",  # The name; a list of bases, a block and a list of decorators.
    "other",  # The kind of syntax; its children.
    # Statements. Any value may stand as one too.
    "block",
    "import",  # The local name; the module and the name in it, as texts.
    "assign",  # `again` where it declares nothing; the target and the value.
    "assert",  # The condition.
    "if",  # The condition and two blocks.
    "loop",  # The target, what is looped over, and a block.
    "with",  # A list of assignments, and a block.
    "try",  # The block, the final block, and handlers.
    "handler",  # The variable; a list of types, and a block.
    "raise",
    "exit",  # return, break or continue; the value, if there is one.
]
_LITERALS = ("text", "number", "constant")


class Term:
    """Two terms are equal if they say the same, wherever they stand."""

    __slots__ = ("_hash", "kind", "last_line", "line", "parts", "size", "value")

    def __init__(self, kind: TermKind, value: str = "", parts: Sequence["Term"] = ()) -> None:
        self.kind = kind
        self.value = value
        self.parts = tuple(parts)
        self.line = 0
        self.last_line = 0
        self.size: int = 1 + sum(part.size for part in self.parts)
        self._hash = hash((kind, value, self.parts))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Term) or self._hash != other._hash:
            return False
        return (self.kind, self.value, self.parts) == (other.kind, other.value, other.parts)

    def __repr__(self) -> str:
        return f"<{render(self)}>"

    def at(self, line: int, last_line: int) -> "Term":
        """Note where it stands in its file."""
        self.line = line
        self.last_line = last_line
        return self

    def placed(self, line: int, last_line: int) -> "Term":
        """A copy that knows where it stands, since terms such as NULL are shared."""
        return Term(self.kind, self.value, self.parts).at(line, last_line)

    def walk(self) -> Iterator["Term"]:
        """Itself and all that it holds, in the order of the source."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending.extend(reversed(term.parts))

    def holds(self, other: "Term") -> bool:
        return any(term == other for term in self.walk())

    def is_operator(self, *signs: str) -> bool:
        return self.kind == "operator" and self.value in signs

    @property
    def is_literal(self) -> bool:
        return self.kind in _LITERALS

    @property
    def name(self) -> str:
        """The last name of a variable, a member or what a call calls."""
        if self.kind == "call":
            return self.parts[0].name
        if self.kind in ("name", "code", "member"):
            return self.value
        return ""

    @property
    def arguments(self) -> list["Term"]:
        """A call's positional arguments."""
        if self.kind != "call":
            return []
        return [part for part in self.parts[1:] if part.kind != "keyword"]

    def argument(self, position: int) -> "Term":
        """A positional argument, or NOTHING if the call has none there."""
        return next(iter(self.arguments[position:]), NOTHING)

    @property
    def result(self) -> "Term":
        """What a function that is handed over gives. Any other term stands for itself."""
        if self.is_operator("callback"):
            return self.parts[0]
        return self

    @property
    def items(self) -> tuple["Term", ...]:
        """The items of a list. Any other term is one item."""
        if self.kind == "list":
            return self.parts
        return (self,)

    @property
    def keywords(self) -> dict[str, "Term"]:
        return {part.value: part.parts[0] for part in self.parts if part.kind == "keyword"}

    @property
    def receiver(self) -> "Term | None":
        """The object whose method a call calls."""
        if self.kind == "call" and self.parts[0].kind == "member":
            return self.parts[0].parts[0]
        return None

    @property
    def entries(self) -> dict["Term", "Term"]:
        """A map's values by their keys."""
        return {part.parts[0]: part.parts[1] for part in self.parts if part.kind == "pair"}

    def chain(self) -> list["Term"]:
        """The links of `a.b(c)[d]`, from its root to the whole."""
        links = [self]
        while links[-1].kind in ("call", "member", "index"):
            links.append(links[-1].parts[0])
        return links[::-1]

    @property
    def root(self) -> "Term":
        return self.chain()[0]

    @property
    def dotted(self) -> str:
        """The names along a chain, as in `pytest.mark.parametrize`."""
        return ".".join(link.value for link in self.chain() if link.kind != "call" and link.name)

    def literals(self) -> list["Term"]:
        return [term for term in self.walk() if term.is_literal]

    def names(self) -> set[str]:
        return {term.value for term in self.walk() if term.kind in ("name", "code", "member")}

    def code_names(self) -> set[str]:
        return {term.value for term in self.walk() if term.kind == "code"}


class Body(Term):
    """A function's block, lowered when it is first looked into. Most of a file's never are."""

    __slots__ = ("_lower",)

    def __init__(self, lower: Callable[[], Term]) -> None:
        super().__init__("block")
        self._lower = lower
        del self.parts

    def __getattr__(self, missing: str) -> tuple[Term, ...]:
        if missing != "parts":
            raise AttributeError(missing)
        self.parts = self._lower().parts
        return self.parts


TRUE = Term("constant", "true")
FALSE = Term("constant", "false")
NULL = Term("constant", "null")
UNDEFINED = Term("constant", "undefined")
ZERO = Term("constant", "zero")
NOTHING = Term("other")
ANYTHING = Term("wildcard")


def name(value: str) -> Term:
    return Term("name", value)


def text(value: str) -> Term:
    return Term("text", value)


def number(value: float) -> Term:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return Term("number", str(value))


def member(owner: Term, attribute: str) -> Term:
    return Term("member", attribute, [owner])


def call(callee: Term, *arguments: Term) -> Term:
    return Term("call", "", [callee, *arguments])


def operator(sign: str, *operands: Term) -> Term:
    return Term("operator", sign, operands)


def listing(items: Sequence[Term]) -> Term:
    return Term("list", "", items)


def packed(items: Sequence[Term]) -> Term:
    """One item as itself, and several as a list."""
    if len(items) == 1:
        return items[0]
    return listing(items)


def pair(key: Term, value: Term) -> Term:
    return Term("pair", "", [key, value])


def block(statements: Sequence[Term]) -> Term:
    return Term("block", "", statements)


def assign(target: Term, value: Term) -> Term:
    return Term("assign", "", [target, value])


def branch(condition: Term, then: Term, otherwise: Term | None = None) -> Term:
    return Term("if", "", [condition, then, otherwise or block([])])


def function(
    title: str, parameters: Sequence[Term], body: Term, decorators: Sequence[Term] = ()
) -> Term:
    return Term("function", title, [listing(parameters), body, listing(decorators)])


def imported(local: str, module: str, original: str = "") -> Term:
    """`original` is empty where the local name stands for the whole module."""
    return Term("import", local, [text(module), text(original)])


def length(term: Term) -> Term:
    return operator("length", term)


def equals_anything(method: Term) -> bool:
    """Whether a method makes its object equal to any other, as `__eq__` that returns true does."""
    if method.kind != "function" or method.value not in ("__eq__", "asymmetricMatch"):
        return False
    return {term.parts for term in method.walk() if term.kind == "exit"} == {(TRUE,)}


def as_number(term: Term | None) -> float | None:
    if term is None or term.kind != "number":
        return None
    return float(term.value)


def render(term: Term) -> str:
    """Something like source, for a message."""
    parts = [render(part) for part in term.parts]
    listed = ", ".join(parts)
    if term.kind == "operator" and len(parts) == 2:
        return f"{parts[0]} {term.value} {parts[1]}"
    if term.kind == "call":
        return f"{parts[0]}({', '.join(parts[1:])})"
    forms = {
        "text": repr(term.value),
        "wildcard": "anything",
        "member": f"{listed}.{term.value}",
        "index": "[".join(parts) + "]",
        "keyword": f"{term.value}={listed}",
        "list": f"[{listed}]",
        "map": f"{{{listed}}}",
        "pair": ": ".join(parts),
        "assign": " = ".join(parts),
        "function": term.value or "a function",
    }
    if term.kind in forms:
        return forms[term.kind]
    if parts:
        return f"{term.value}({listed})"
    return term.value
