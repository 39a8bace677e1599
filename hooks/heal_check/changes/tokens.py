"""The normal form of free-form source: its tokens, without comments or needless space."""

import re
from collections.abc import Iterator
from typing import Any

LEXERS = {
    ".c": "c",
    ".h": "cpp",
    ".cc": "cpp",
    ".cpp": "cpp",
    ".hpp": "cpp",
    ".cs": "csharp",
    ".java": "java",
    ".sql": "sql",
    ".css": "css",
    ".proto": "protobuf",
}
"""Only languages in which layout means nothing, and whose lexers mark all string content."""

# Comments that a tool reads: linters, doctests, migration runners, SQL hints.
_DIRECTIVE = (
    r"(?i)^/\*[!+]|^//!|^///|```|nolint|nosonar|noqa|lint|pragma|fall.?thr"
    r"|^--\s*(\+|[\w-]+\s*:|changeset|rollback)|@"
)
# Text that the lexers take for code, in which spacing is content or changes how it splits.
_OPAQUE = {
    "sql": r"(?i)\$\w*\$|\\|[`\[#]|\{[{%]|\b(copy|delimiter|go)\b|\bq'|'\s*\n\s*'",
    "c": r"__LINE__|\\\r?\n|#[ \t]*define[^\n]*\)[^\n]*#",
    "cpp": r"__LINE__|\\\r?\n|#[ \t]*define[^\n]*\)[^\n]*#|R\"",
    "csharp": r'"""|\$@?"|@\$"',
    "java": r'\\u|"""',
}
_TIGHT = frozenset("(){}[],;")


def normal_form(language: str, content: str) -> object:
    if language in _OPAQUE and re.search(_OPAQUE[language], content):
        return None
    form: list[str] = []
    after_space = False
    for piece in _pieces(language, content):
        if piece is None:
            return None
        if piece:
            if after_space and form and _space_matters(language, form[-1], piece):
                form.append(" ")
            form.append(piece)
        after_space = not piece
    return form


def _pieces(language: str, content: str) -> Iterator[str | None]:
    """Each token's text. Space and plain comments are empty, and a lexer's error is None."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Token

    verbatim = Token.Literal.String, Token.Comment.Preproc, Token.Comment.PreprocFile
    tokens: Any = get_lexer_by_name(language).get_tokens_unprocessed(content + "\n")
    for _, kind, value in tokens:
        if kind in Token.Error:
            yield None
        elif any(kind in family for family in verbatim):
            if value:
                yield value
        elif kind in Token.Comment:
            yield _comment(language, value)
        else:
            for word in re.findall(r"\s+|\S+", value):
                yield word.strip()


def _comment(language: str, value: str) -> str:
    """What counts of a token that the lexer calls a comment, as it also calls code in `#if 0`."""
    # In SQL block comments nest, so they come in several tokens.
    is_comment = value.lstrip().startswith(("//", "/*", "--")) or language == "sql"
    if is_comment and not re.search(_DIRECTIVE, value):
        return ""
    return value.strip()


def _space_matters(language: str, left: str, right: str) -> bool:
    """Whether two tokens would mean something else with no space between them, as `+ +` would."""
    if language == "css":
        return left[-1] not in "{};,:>(" and right[0] not in "{};,>)"
    if left[-1] in _TIGHT or right[0] in _TIGHT:
        # MySQL tells `count (` from `count(`.
        return language == "sql" and right == "(" and left[-1].isalnum()
    if left[-1].isdigit() and right[0] == ".":
        return True
    return _is_wordlike(left[-1]) == _is_wordlike(right[0])


def _is_wordlike(character: str) -> bool:
    return character.isalnum() or character in "_\"'$@"
