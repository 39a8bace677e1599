"""Recognises a credential by its shape, or by the name that it stands under."""

import binascii
import re

HIDDEN = "[redacted]"

_KEY_WORDS = tuple(
    f"{kind}{dash}key" for kind in ("api", "access", "private") for dash in ("", "-", "_")
)
SECRET_WORDS = (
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
_SECRET_NAME = f"(?:{'|'.join(SECRET_WORDS)})"
_QUOTED_VALUE = r"""['"]?\s?[:=]\s?['"](?=[^\s'"]{4})"""
_BARE_VALUE = r"""=(?=[^\s'"=&,;()]{4})"""
_PEM = "[A-Z ]*PRIVATE KEY-----"

# Each pattern runs only where one of its words occurs, and replaces all but its first group.
_SHAPES = (
    # In a URL: a password, a user with no password, and a user too long to be a name.
    (("://",), r"(://[^\s:/@]{0,200}:)(?!\d{1,5}[/\s])[^\s'\"]{1,300}(?=@)"),
    (("://",), r"(https?://)[\w%.~+=-]{8,300}(?=:?@)"),
    (("://",), r"(://)(?=[^\s:/@]{0,300}\d)[\w%.~+=-]{20,300}(?=(?::[^\s/@]{0,300})?@)"),
    # Oracle's JDBC URL, and a DSN of Go's MySQL driver.
    (("jdbc:oracle:",), r'(?i)(jdbc:oracle:\w+:[^\s/@]{1,200}/)(?:"[^"\n]+"|[^\s@]+)(?=@)'),
    (("@tcp(", "@unix("), r"(\w:)(?!//)[^\s'\"]{1,300}(?=@(?:tcp|unix)\()"),
    (("private key-",), rf"(?s)()-----BEGIN {_PEM}.*?(?:-----END {_PEM}|\Z)"),
    (("bearer ", "basic "), r"(?i)(\bbearer |authorization['\"]?[:=] ?['\"]?basic )[\w.~+/=-]{8,}"),
    # The tokens of well-known services, and JSON web tokens.
    (("ghp_", "gho_", "ghs_", "ghu_", "ghr_"), r"()\bgh[pousr]_[\w-]{16,}"),
    (("github_pat_", "glpat-"), r"()\b(?:github_pat_|glpat-)[\w-]{16,}"),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,})"),
    (("sk-", "k_live_", "k_test_", "xox"), r"()\b(?:sk-|[sr]k_(?:live|test)_|xox[a-z]-)[\w-]{16,}"),
    (("eyj",), r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"),
    # A value under a secret's name: `token=x`, `"token": "x"`, `token: x1` and `--token x`.
    (SECRET_WORDS, rf"(?i)({_SECRET_NAME}{_QUOTED_VALUE})(?!\[redacted)[^\s'\"]+"),
    (SECRET_WORDS, rf"(?i)({_SECRET_NAME}{_BARE_VALUE})(?!\[redacted)[^\s'\"&,;]+"),
    (SECRET_WORDS, rf"((?i:{_SECRET_NAME}): )(?=\S*\d)(?!\[redacted)[^\s'\"]{{6,}}"),
    (SECRET_WORDS, rf"(?i)(--[\w-]{{0,30}}{_SECRET_NAME} )(?!-)\S+"),
)
_TELLING_WORDS = tuple({"basic ", *(word for words, _ in _SHAPES for word in words)})


def hide_credentials(content: str) -> str:
    """Hide what looks like a credential, with no knowledge of the real ones."""
    lowered = content.lower()
    if not any(word in lowered for word in _TELLING_WORDS):
        return content
    for words, pattern in _SHAPES:
        if any(word in lowered for word in words):
            content = re.sub(pattern, rf"\1{HIDDEN}", content)
    if "basic " in lowered:
        content = re.sub(r"(?i)(\bbasic )([a-z0-9+/]{8,}=*)", _hide_a_login, content)
    return content


def _hide_a_login(header: re.Match[str]) -> str:
    """After the word Basic, `user:password` in Base64 needs no name to give it away."""
    if ":" in decoded_base64(header[2]):
        return header[1] + HIDDEN
    return header[0]


def decoded_base64(value: str) -> str:
    """The text that a value is the Base64 of, or nothing."""
    try:
        decoded = binascii.a2b_base64(value, strict_mode=True).decode()
    except ValueError:
        return ""
    return decoded if "".join(decoded.split()).isprintable() else ""
