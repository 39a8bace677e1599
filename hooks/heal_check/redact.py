"""Keeps secrets out of the log, saved output, records and tickets."""

import os
import re
from collections.abc import Mapping

HIDDEN = "[redacted]"
_SECRET_WORDS = (
    *(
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
    ),
    *(f"{kind}{dash}key" for kind in ("api", "access", "private") for dash in ("", "-", "_")),
)
_SECRET_NAME = f"(?:{'|'.join(_SECRET_WORDS)})"
# Each pattern runs only where one of its words occurs, and replaces all but its first group.
_PATTERNS = (
    (("://",), r"(://[^\s:/@]{0,200}:)(?!\d{1,5}[/\s])[^\s'\"]{1,300}(?=@)"),
    (
        ("private key-",),
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    ),
    (("bearer ", "basic "), r"(?i)(\bbearer |authorization['\"]?[:=] ?['\"]?basic )[\w.~+/=-]{8,}"),
    (
        ("ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-"),
        r"()\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{16,}",
    ),
    (("akia", "asia", "aiza"), r"()\b(?:A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,})"),
    (("sk-", "k_live_", "k_test_", "xox"), r"()\b(?:sk-|[sr]k_(?:live|test)_|xox[a-z]-)[\w-]{16,}"),
    (("eyj",), r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"),
    (
        _SECRET_WORDS,
        rf"(?i)({_SECRET_NAME}(?:['\"]?\s?[:=]\s?['\"](?=[^\s'\"]{{4}})|=(?=[^\s'\"=&,;()]{{4}})))(?!\[redacted)[^\s'\"&,;]+",
    ),
    (_SECRET_WORDS, rf"((?i:{_SECRET_NAME}): )(?=\S*\d)(?!\[redacted)[^\s'\"]{{6,}}"),
    (_SECRET_WORDS, rf"(?i)(--[\w-]{{0,30}}{_SECRET_NAME} )(?!-)\S+"),
)


class Redactor:
    """Hides the values of secret-looking variables, and whatever has the shape of a credential."""

    def __init__(self, environ: Mapping[str, str], root: str | None = None) -> None:
        variables = [
            *environ.items(),
            *(item for values in dotenv_files(root).values() for item in values.items()),
        ]
        secrets = {value for key, value in variables if _is_secret(key)}
        for _, value in variables:
            if (
                "://" in value
                and "@" in value
                and (match := re.search(r"://[^\s:/@]*:(\S+)@", value))
            ):
                secrets.add(match[1])
        # A short or wordlike value such as "postgres" would be hidden wherever the word occurs.
        self._values = sorted(
            (
                s
                for s in secrets
                if len(s) >= 6 and not (s.isalpha() and s.islower() and len(s) < 10)
            ),
            key=len,
            reverse=True,
        )

    def __call__(self, content: str) -> str:
        content = self.known_values(content)
        for value in self._values if "..." in content else ():
            content = _hide_ends(value, content)
        return hide_credentials(content)

    def known_values(self, content: str) -> str:
        for value in self._values:
            content = content.replace(value, HIDDEN)
        return content


def _hide_ends(value: str, content: str) -> str:
    """Runners cut the middle out of a long value, and print both of its ends."""
    if len(value) >= 500 or (value[:4] not in content and value[-4:] not in content):
        return content
    for size in range(len(value) - 1, 3, -1):
        content = content.replace(f"{value[:size]}...", f"{HIDDEN}...").replace(
            f"...{value[-size:]}", f"...{HIDDEN}"
        )
    return content


def _is_secret(variable: str) -> bool:
    name = f"{variable.lower()}_"
    return any(f"{word}_" in name for word in _SECRET_WORDS)


def hide_credentials(content: str) -> str:
    lowered = content.lower()
    for words, pattern in _PATTERNS:
        if any(word in lowered for word in words):
            content = re.sub(pattern, rf"\1{HIDDEN}", content)
    return content


def dotenv_files(root: str | None) -> dict[str, dict[str, str]]:
    """The variables of each `.env*` file at the top of the repository, templates aside."""
    found = {}
    for name in sorted(os.listdir(root)) if root else ():
        path = f"{root}/{name}"
        if name.startswith(".env") and not name.endswith(("example", "sample", "template", "rc")):
            if not os.path.isfile(path) or not os.access(path, os.R_OK):
                continue
            import io

            from dotenv.parser import parse_stream

            from heal_check.text import decode

            with open(path, "rb") as file:
                bindings = parse_stream(io.StringIO(decode(file.read(1 << 20))))
            found[name] = {
                binding.key: binding.value for binding in bindings if binding.key and binding.value
            }
    return found
