"""Reading text as people save it, and showing text that cannot be trusted."""

import codecs
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from heal_check.model import ids

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def decode(data: bytes) -> str:
    """Text with plain newlines, from UTF-8, an encoding with a byte-order mark, or Windows-1252."""
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8")
    try:
        content = data.decode(encoding)
    except UnicodeDecodeError:
        content = data.decode("cp1252", "replace")
    return content.replace("\r\n", "\n").replace("\r", "\n")


def plain(content: str) -> str:
    """Text that cannot drive a terminal. Colours are dropped, and other controls spelled out."""
    if content.replace("\n", "").isprintable():
        return content
    content = re.sub(_ESCAPES, "", content).replace("\r\n", "\n")
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], content)


def line(content: str, limit: int = 300) -> str:
    """Plain text on one line, cut to `limit` characters."""
    joined = " ".join(plain(content[: limit * 20]).split())
    if len(joined) > limit:
        return joined[: limit - 3] + "..."
    if joined == content:
        return content  # The same object, so that thousands of failures are not held twice.
    return joined


def name(content: str) -> str:
    """A test name or path as plain text on one line, with its spaces kept."""
    return plain(content.replace("\x1b", "\\x1b")).replace("\n", "\\n")


def shell(words: Iterable[str]) -> str:
    """A command line that runs as printed."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    import shlex  # Only messages need it, and the hooks mostly have none.

    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(map(_shell_escape, raw(word))) + "'"


def _shell_escape(byte: int) -> str:
    if 31 < byte < 127 and byte not in b"'\\":
        return chr(byte)
    return f"\\x{byte:02x}"


def raw(content: str) -> bytes:
    """UTF-8 that gives back the bytes of a file name which was not UTF-8."""
    try:
        return content.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return content.encode("utf-8", "surrogatepass")


def fenced(content: str, language: str = "text") -> str:
    """A Markdown code block that its content cannot close."""
    content = plain(content)  # First, since dropping a colour can join two runs of backticks.
    fence = "`" * max(3, _longest_backticks(content) + 1)
    return f"{fence}{language}\n{content.rstrip()}\n{fence}"


def code(content: str) -> str:
    """A Markdown code span: no mention, link or markup inside it is live."""
    content = line(content, 1000)
    ticks = "`" * (_longest_backticks(content) + 1)
    if "`" in content:
        content = f" {content} "
    return f"{ticks}{content}{ticks}"


def _longest_backticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    if 0 < seconds < 10:
        return f"{seconds:.1f} s"
    return f"{max(seconds, 0):.0f} s"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], limit: int = 3) -> str:
    """The first few names, and how many more there are."""
    every = list(names)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(map(name, every[:limit])) + more


def digest(*parts: object, size: int = 16) -> str:
    return str(_sha256()(raw("\0".join(map(str, parts)))).hexdigest()[:size])


@cache
def _sha256() -> Any:
    """Python's own, if it has one. `hashlib` loads OpenSSL, which takes longer than all digests."""
    try:
        return __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        return __import__("hashlib").sha256


def slug(test: str) -> str:
    """A short file name that is unique to a test."""
    words = re.sub(r"[^A-Za-z0-9_]+", "-", ids.title(test)).strip("-")[:50]
    return f"{words or 'test'}-{digest(test, size=8)}"
