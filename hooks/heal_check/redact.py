"""Keeps secrets out of the log, saved output, records and tickets."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from heal_check import env_files, text

HIDDEN = "[redacted]"

_KEY_WORDS = tuple(
    f"{kind}{dash}key" for kind in ("api", "access", "private") for dash in ("", "-", "_")
)
_SECRET_WORDS = (
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credentials",
    "credential",
    "_pass",
    "_pwd",
    "_key",
    *_KEY_WORDS,
)
_SECRET_NAME = f"(?:{'|'.join(_SECRET_WORDS)})"
_QUOTED_VALUE = r"""['"]?\s?[:=]\s?['"](?=[^\s'"]{4})"""
_BARE_VALUE = r"""=(?=[^\s'"=&,;()]{4})"""
_PEM = "[A-Z ]*PRIVATE KEY-----"

# Each pattern runs only where one of its words occurs, and replaces all but its first group.
_SHAPES = (
    # In a URL: a password, a user with no password, and a user too long to be a name.
    (("://",), r"(://[^\s:/@]{0,200}:)(?!\d{1,5}[/\s])[^\s'\"]{1,300}(?=@)"),
    (("://",), r"(https?://)[\w%.~+=-]{8,300}(?=:?@)"),
    (("://",), r"(://)(?=[^\s:/@]{0,300}\d)[\w%.~+=-]{20,300}(?=(?::[^\s/@]{0,300})?@)"),
    (("private key-",), rf"(?s)()-----BEGIN {_PEM}.*?(?:-----END {_PEM}|\Z)"),
    (("bearer ", "basic "), r"(?i)(\bbearer |authorization['\"]?[:=] ?['\"]?basic )[\w.~+/=-]{8,}"),
    # The tokens of well-known services, and JSON web tokens.
    (("ghp_", "gho_", "ghs_", "ghu_", "ghr_"), r"()\bgh[pousr]_[\w-]{16,}"),
    (("github_pat_", "glpat-"), r"()\b(?:github_pat_|glpat-)[\w-]{16,}"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,})"),
    (("sk-", "k_live_", "k_test_", "xox"), r"()\b(?:sk-|[sr]k_(?:live|test)_|xox[a-z]-)[\w-]{16,}"),
    (("eyj",), r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"),
    # A value under a secret's name: `token=x`, `"token": "x"`, `token: x1` and `--token x`.
    (
        _SECRET_WORDS,
        rf"(?i)({_SECRET_NAME}(?:{_QUOTED_VALUE}|{_BARE_VALUE}))(?!\[redacted)[^\s'\"&,;]+",
    ),
    (_SECRET_WORDS, rf"((?i:{_SECRET_NAME}): )(?=\S*\d)(?!\[redacted)[^\s'\"]{{6,}}"),
    (_SECRET_WORDS, rf"(?i)(--[\w-]{{0,30}}{_SECRET_NAME} )(?!-)\S+"),
)

_MAX_BACKSLASHES = 8
"""How many one backslash can become, when a string is escaped three times over."""
_SHORT_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}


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


def hide_credentials(content: str) -> str:
    """Hide what looks like a credential, with no knowledge of the real ones."""
    lowered = content.lower()
    for words, pattern in _SHAPES:
        if any(word in lowered for word in words):
            content = re.sub(pattern, rf"\1{HIDDEN}", content)
    return content


class _Secret:
    """One value, however a program spells it: by `repr`, in JSON, or percent-encoded."""

    def __init__(self, value: str) -> None:
        self._value = value
        # No encoding changes letters and digits, so the longest run of them is a quick first test.
        self._anchor: str = max(re.findall("[A-Za-z0-9]+", value), key=len, default="")

    def hide(self, content: str) -> str:
        if self._anchor not in content:
            return content
        if self._anchor == self._value:
            return content.replace(self._value, HIDDEN)
        return self._pattern.sub(HIDDEN, content)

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
    ]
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
    for secret in found:
        yield secret
        # A runner prints each line of a message behind a prefix of its own.
        yield from (line.strip() for line in re.split(r"\r|\n|\\n", secret))
        if "%" in secret:
            from urllib.parse import unquote, unquote_plus  # Few values need this import.

            yield unquote(secret)
            yield unquote_plus(secret)


def _inside_an_address(value: str) -> Iterator[str]:
    """The credentials in a URL or a connection string."""
    login = "@" in value and re.search(r"(\w*)://([^\s:/@]*)(?::(\S*))?@", value)
    if login:
        scheme, user, password = login.groups("")
        yield password
        is_token = len(user) >= 20 and any(map(str.isdigit, user))
        if is_token or (scheme.startswith("http") and not password):
            yield user
    if "=" in value and any(word in value.lower() for word in _SECRET_WORDS):
        for name, setting in re.findall(r"(?<![\w-])([\w-]+)=([^\s&;]+)", value):
            if _is_secret_name(name):
                yield setting.strip("'\"")


def _is_secret_name(variable: str) -> bool:
    name = f"{variable.lower()}_"
    return any(f"{word}_" in name for word in _SECRET_WORDS)


def _is_distinctive(value: str) -> bool:
    """A short or wordlike value such as `postgres` would be hidden wherever the word occurs."""
    is_wordlike = value.isalpha() and value.islower() and len(value) < 10
    return len(value) >= 6 and not is_wordlike
