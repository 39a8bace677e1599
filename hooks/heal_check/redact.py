"""Keeps secrets out of the log, saved output, records and tickets."""

import binascii
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from heal_check import env_files, text
from heal_check.credentials import HIDDEN, SECRET_WORDS, decoded_base64, hide_credentials

__all__ = ["HIDDEN", "Redactor", "hide_credentials"]

_MAX_BACKSLASHES = 8
"""How many one backslash can become, when a string is escaped three times over."""
_SHORT_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}
_HTML_NAMES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
_QUOTED_QUOTES = {"'": ("'\"'\"'", "'" * 3, "''"), '"': ('""',)}
"""How shells, SQL and CSV write a quote between quotes, less any backslashes."""
_SECRET_ENDINGS = (
    *("secrets", "secretkey", "signingkey", "api_keys", "dbpass", "_pw", "_salt", "_auth"),
    *("webhook", "webhook_url"),
)
"""These tell of a secret only at the end of a name, unlike in `NEXT_AUTH_URL`."""
_SECRET_NAMES = ("pass", "key", "salt", "pw")
"""These tell of a secret only as a whole name, unlike in `BYPASS` or `MONKEY`."""
_SECRET_SETTINGS = ("pwd", "accountkey", "sig")
"""In a connection string. As a variable, `PWD` is the working folder."""
_URL_LOGIN = r"(\w*)://([^\s:/@]*)(?::(\S*))?@"
_GO_DSN_PASSWORD = r"[^\s:/@]*:(\S+)@(?:tcp|unix)\("
_ORACLE_PASSWORD = r'(?i)jdbc:oracle:\w+:[^\s/@]+/(?:"([^"]+)"|([^\s@]+))@'
_SETTING = r"""(?<![\w-])([\w-]+)=(?:'([^']+)'|"([^"]+)"|([^\s&;]+))"""
_BASE64_LINE = 64
_BASE64_LETTER = "[A-Za-z0-9+/_-]"
_BASE64_SPELLINGS = {"+": r"(?:[+-]|%2[Bb]|\\u002[Bb])", "/": r"(?:\\*/|_|%2[Ff])"}
_LINE_BREAK = r"(?:\r?\n|\\{1,4}n)?"


class Redactor:
    """Hides the values of secret-looking variables, and whatever has the shape of a credential."""

    def __init__(self, environ: Mapping[str, str], root: str | None = None) -> None:
        variables = list(environ.items())
        if root:
            for values in env_files.read_all(root).values():
                variables += values.items()
        found = {secret for name, value in variables for secret in _secrets_in(name, value)}
        distinctive = sorted(filter(_is_distinctive, found), key=len, reverse=True)
        self._secrets = [_Secret(value) for value in distinctive]

    def __call__(self, content: str) -> str:
        content = self.known_values(content)
        if "..." in content:
            for secret in self._secrets:
                content = secret.hide_ends(content)
        return hide_credentials(content)

    def known_values(self, content: str) -> str:
        for secret in self._secrets:
            content = secret.hide(content)
        return content


class _Secret:
    """One value, however a program spells it: escaped, quoted, percent-encoded or in Base64."""

    def __init__(self, value: str) -> None:
        self._value = value
        # No encoding changes letters and digits, so the longest run of them is a quick first test.
        self._anchor: str = max(re.findall("[A-Za-z0-9]+", value), key=len, default="")

    def hide(self, content: str) -> str:
        for encoded in self._in_base64:
            content = encoded.hide(content)
        if self._anchor not in content:
            return content
        if self._anchor == self._value:
            return content.replace(self._value, HIDDEN)
        return self._pattern.sub(HIDDEN, content)

    @cached_property
    def _in_base64(self) -> list["_Base64"]:
        return [_Base64(text.raw(self._value), offset) for offset in range(3)]

    def hide_ends(self, content: str) -> str:
        """Runners cut the middle out of a long value, and print both of its ends."""
        for value in dict.fromkeys([self._value, repr(self._value)[1:-1]]):
            if value[:4] not in content and value[-4:] not in content:
                continue
            for size in range(min(len(value) - 1, 500), 3, -1):
                content = content.replace(f"{value[:size]}...", f"{HIDDEN}...")
                content = content.replace(f"...{value[-size:]}", f"...{HIDDEN}")
        return content

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pieces = re.findall(r"(?s)[A-Za-z0-9]+|\\+|.", self._value)
        return re.compile("".join(map(_spellings, pieces)))


class _Base64:
    """A value inside Base64, as a password is in a Basic header.

    Base64 works on groups of three bytes, so its letters depend on the value's `offset` in one.
    """

    def __init__(self, value: bytes, offset: int) -> None:
        letters = binascii.b2a_base64(bytes(offset) + value).decode()
        # A letter holds six bits. Those at either end also hold bits of other bytes.
        first = (offset * 8 + 5) // 6
        end = (offset + len(value)) * 8 // 6
        self._letters = letters[first:end]
        # A quick first test. A line break may cut one of the two halves.
        start = self._letters[:_BASE64_LINE]
        halves = (start[: len(start) // 2], start[len(start) // 2 :])
        self._anchors: list[str] = [max(re.split("[+/]", half), key=len) for half in halves]

    def hide(self, content: str) -> str:
        if not any(anchor in content for anchor in self._anchors):
            return content
        letters = [_BASE64_SPELLINGS.get(letter, letter) for letter in self._letters]
        pattern = rf"{_BASE64_LETTER}?{_LINE_BREAK.join(letters)}{_BASE64_LETTER}?=*"
        return re.sub(pattern, HIDDEN, content)


def _spellings(piece: str) -> str:
    """A pattern for a run of letters and digits, a run of backslashes, or one other character."""
    if piece.isascii() and piece.isalnum():
        return piece
    if piece.startswith("\\"):
        return rf"(?:\\|%(?:25)?5[Cc]){{{len(piece)},{len(piece) * _MAX_BACKSLASHES}}}"
    escape = rf"\\{{1,{_MAX_BACKSLASHES}}}"
    utf8 = text.raw(piece)
    utf16 = piece.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    codes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        "".join(f"{escape}x{byte:02x}" for byte in utf8),
        "".join(f"{escape}u{unit}" for unit in utf16),
        f"{escape}[xu]0*{ord(piece):x}",
        f"&#(?:0*{ord(piece)}|x0*{ord(piece):x});",
    ]
    for quotes in _QUOTED_QUOTES.get(piece, ()):
        codes.append("".join(f"(?:{escape})?{quote}" for quote in quotes))
    if piece in _HTML_NAMES:
        codes.append(f"&{_HTML_NAMES[piece]};")
    if piece in _SHORT_ESCAPES:
        codes.append(escape + _SHORT_ESCAPES[piece])
    if piece == " ":
        codes.append(r"\+")
    # The codes come first, or a final `%` would match only the start of its own code.
    return f"(?:(?i:{'|'.join(codes)})|(?:{escape})?{re.escape(piece)})"


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """The secrets that one variable holds."""
    found = list(_inside_an_address(value))
    if _is_secret_name(name):
        found.append(value)
        # A secret is often stored in Base64, and used decoded.
        if decoded := decoded_base64(value):
            found += [decoded, decoded.partition(":")[2]]
    for secret in found:
        yield secret
        # A runner prints each line of a message behind a prefix of its own.
        yield from (line.strip() for line in re.split(r"\r|\n|\\n", secret))
        if "%" in secret:
            from urllib.parse import unquote, unquote_plus  # Few values need this import.

            yield unquote(secret)
            yield unquote_plus(secret)


def _inside_an_address(value: str) -> Iterator[str]:
    """The credentials in a URL, a list of URLs or a connection string."""
    if "@" in value:
        for address in re.split(r"[,;\s](?=[\w+]+://)", value):
            yield from _in_a_login(address)
    if "=" in value and any(word in value.lower() for word in (*SECRET_WORDS, *_SECRET_SETTINGS)):
        for name, *spellings in re.findall(_SETTING, value):
            if _is_secret_name(name) or name.lower() in _SECRET_SETTINGS:
                yield "".join(spellings).strip("'\"")


def _in_a_login(address: str) -> Iterator[str]:
    if login := re.search(_ORACLE_PASSWORD, address):
        yield login[1] or login[2]
    elif login := re.search(_URL_LOGIN, address):
        scheme, user, password = login.groups("")
        yield password
        is_token = len(user) >= 20 and any(map(str.isdigit, user))
        if is_token or (scheme.startswith("http") and not password):
            yield user
    elif login := re.match(_GO_DSN_PASSWORD, address):
        yield login[1]


def _is_secret_name(variable: str) -> bool:
    name = variable.lower().rstrip("0123456789_")
    if name in _SECRET_NAMES or name.endswith(_SECRET_ENDINGS):
        return True
    return any(f"{word}_" in f"{name}_" for word in SECRET_WORDS)


def _is_distinctive(value: str) -> bool:
    """A short or wordlike value such as `postgres` would be hidden wherever the word occurs."""
    is_wordlike = value.isalpha() and value.islower() and len(value) < 10
    return len(value) >= 6 and not is_wordlike
