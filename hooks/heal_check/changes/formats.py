"""Normal forms for JSON, TOML, YAML and other free-form languages."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

_MAX_DEPTH = 200

# Only languages in which line breaks and indentation mean nothing, and whose lexers mark all string content.
_LEXERS = {
    ".c": "c", ".h": "cpp", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp", ".cs": "csharp", ".java": "java",
    ".rs": "rust", ".sql": "sql", ".css": "css", ".proto": "protobuf",
}  # fmt: skip
# Comments that a tool reads: linters, doctests, migration runners, SQL hints.
_DIRECTIVE = r"(?i)^/\*[!+]|^//!|^///|```|nolint|nosonar|noqa|lint|pragma|fall.?thr|^--\s*(\+|[\w-]+\s*:|changeset|rollback)|@"
# Text that the lexers take for code, in which spacing is content or changes how it splits.
_OPAQUE = {
    "sql": r"(?i)\$\w*\$|\\|[`\[#]|\{[{%]|\b(copy|delimiter|go)\b|\bq'|'\s*\n\s*'",
    "c": r"__LINE__|\\\r?\n|#[ \t]*define[^\n]*\)[^\n]*#",
    "cpp": r"__LINE__|\\\r?\n|#[ \t]*define[^\n]*\)[^\n]*#|R\"",
    "csharp": r'"""|\$@?"|@\$"',
    "java": r'\\u|"""',
    "rust": r"line!|column!|stringify!",
}
_TIGHT = frozenset("(){}[],;")


def normal_form(path: str, data: bytes) -> object:
    suffix = os.path.splitext(path)[1].lower()
    try:
        content = data.decode()  # A byte-order mark stays, since removing one can be the fix.
        if suffix in _PARSERS:
            return _PARSERS[suffix](content)
    except ValueError:
        return None
    return _tokens(_LEXERS[suffix], content) if suffix in _LEXERS else None


def _json(content: str) -> object:
    import json
    from itertools import accumulate

    # Python versions differ in how deep they parse. Brackets inside strings make this an estimate.
    if (
        max(
            accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", content)),
            default=0,
        )
        > _MAX_DEPTH
    ):
        return None
    return repr(
        json.loads(content, object_pairs_hook=tuple, parse_float=lambda number: ("float", number))
    )


def _toml(content: str) -> object:
    import tomli

    return repr(tomli.loads(content))


def _yaml(content: str) -> object:
    """Parser events rather than values: aliases are never expanded, and custom tags need no constructor."""
    import yaml

    resolver: Any = yaml.resolver.Resolver()
    events: list[object] = []
    depth = 0
    try:
        for event in yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(
                event, yaml.CollectionEndEvent
            )
            if depth > _MAX_DEPTH:
                return None
            events += (
                type(event).__name__,
                getattr(event, "anchor", None),
                getattr(event, "tag", None),
            )
            if isinstance(event, yaml.ScalarEvent):
                # YAML 1.1 and 1.2 disagree on which bare words are numbers or booleans, so their quotes count.
                unsure = (
                    bool(re.fullmatch(r"(?i)[-+.]?\d[\w.+:-]*|y|n", event.value))
                    and not event.style
                )
                events += (
                    event.value,
                    resolver.resolve(yaml.ScalarNode, event.value, event.implicit),
                    unsure,
                )
    except yaml.YAMLError:
        return None
    return events


_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
}


def _tokens(language: str, content: str) -> object:
    if language in _OPAQUE and re.search(_OPAQUE[language], content):
        return None
    form: list[str] = []
    spaced = False
    for piece in _pieces(language, content):
        if piece is None:
            return None
        if piece and spaced and form and _space_matters(language, form[-1], piece):
            form.append(" ")
        spaced = not piece
        form += [piece] * bool(piece)
    return form


def _pieces(language: str, content: str) -> Iterator[str | None]:
    """Each token's text: empty for space and plain comments, None for what the lexer does not understand."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Token

    kept = Token.Literal.String, Token.Comment.Preproc, Token.Comment.PreprocFile
    tokens: Any = get_lexer_by_name(language).get_tokens_unprocessed(content + "\n")
    for _, kind, value in tokens:
        if kind in Token.Error:
            yield None
        elif any(kind in family for family in kept):
            yield from filter(None, [value])
        elif kind in Token.Comment:
            is_comment = value.lstrip().startswith(("//", "/*", "--")) or language in (
                "sql",
                "rust",
            )
            yield value.strip() if re.search(_DIRECTIVE, value) or not is_comment else ""
        elif value:
            yield from ("" if word.isspace() else word for word in re.findall(r"\s+|\S+", value))


def _space_matters(language: str, left: str, right: str) -> bool:
    """Whether two tokens would mean something else with no space between them, as `+ +` and `a .b` in CSS do."""
    if language == "css":
        return left[-1] not in "{};,:>(" and right[0] not in "{};,>)"
    if left[-1] in _TIGHT or right[0] in _TIGHT:
        return (
            language == "sql" and right == "(" and left[-1].isalnum()
        )  # MySQL tells `count (` from `count(`.

    def kind(character: str) -> bool:
        return character.isalnum() or character in "_\"'$@"

    return kind(left[-1]) == kind(right[0]) or (left[-1].isdigit() and right[0] == ".")
