"""Turns what a probe saw of a failing test into its reach."""

import re
from collections.abc import Mapping
from typing import Any

from heal_check.model.outcomes import Reach

_HOST = r"(127(?:\.\d+){3}|localhost|::1)"
# Drivers that are written in C, and Go, connect unseen by any probe. They name the service in
# their errors, in the words of libpq, Node, Go and redis-py.
_REFUSED_PORTS = (
    rf'"{_HOST}"[^\n]{{0,30}}port (\d+) failed: Connection refused',
    rf"ECONNREFUSED {_HOST}:(\d+)",
    rf"dial tcp \[?{_HOST}\]?:(\d+): connect: connection refused",
    rf"connecting to {_HOST}:(\d+)\. Connection refused",
)
_REFUSED_SOCKETS = (
    r'on socket "(/[^"\n]+)" failed: (?:No such file|Connection refused)',
    r"dial unix (/\S+): connect: (?:no such file|connection refused)",
    r"connect to local (?:MySQL )?server through socket '(/[^'\n]+)'",
)
_REFUSAL = r"(?i)refused|connect(?:ion)? ?(?:error|fail)|(?:not|n't|to) connect|fetch failed"


def from_event(event: Mapping[str, Any]) -> Reach:
    functions = event.get("functions", {})
    return Reach(
        files=frozenset(event.get("files", ())),
        functions={file: frozenset(names) for file, names in functions.items()},
        folders=frozenset(event.get("folders", ())),
        missing=frozenset(event.get("missing", ())),
        refused=frozenset(event.get("refused", ())),
        complete=bool(event.get("complete", True)),
    )


def speaks_of_a_refusal(message: str) -> bool:
    """A test may also try a service, do without it, and fail for a reason of its own."""
    return re.search(_REFUSAL, message) is not None


def refused_in(message: str) -> frozenset[str]:
    """The services on this machine that an error says could not be reached."""
    if "onnect" not in message and "ECONNREFUSED" not in message:
        return frozenset()
    found: set[str] = set()
    for pattern in _REFUSED_PORTS:
        found.update(f"{host}:{port}" for host, port in re.findall(pattern, message))
    for pattern in _REFUSED_SOCKETS:
        found.update(re.findall(pattern, message))
    return frozenset(found)
