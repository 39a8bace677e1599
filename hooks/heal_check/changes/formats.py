"""Normal forms for files in no registered language: JSON, TOML, YAML and free-form source."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from heal_check.changes import tokens

_MAX_DEPTH = 200
_AMBIGUOUS_SCALAR = r"(?i)[-+.]?\d[\w.+:-]*|y|n"
"""YAML 1.1 and 1.2 disagree on whether these bare words are strings, so their quotes count."""


def normal_form(path: str, data: bytes) -> object:
    suffix = os.path.splitext(path)[1].lower()
    try:
        content = data.decode()  # A byte-order mark stays, since removing one can be the fix.
        if suffix in _PARSERS:
            return _PARSERS[suffix](content)
    except ValueError:
        return None
    if suffix in tokens.LEXERS:
        return tokens.normal_form(tokens.LEXERS[suffix], content)
    return None


def _json(content: str) -> object:
    # Python versions differ in how deep they parse. Brackets inside strings make this an estimate.
    depth = 0
    for bracket in re.findall(r"[][{}]", content):
        depth += 1 if bracket in "[{" else -1
        if depth > _MAX_DEPTH:
            return None
    value = json.loads(content, object_pairs_hook=tuple, parse_float=lambda text: ("float", text))
    return repr(value)


def _toml(content: str) -> object:
    import tomli

    return repr(tomli.loads(content))


def _yaml(content: str) -> object:
    """The parser's events, so that no alias is expanded and a custom tag needs no constructor."""
    import yaml

    resolver: Any = yaml.resolver.Resolver()
    form: list[object] = []
    depth = 0
    try:
        for event in yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > _MAX_DEPTH:
                return None
            form.append(type(event).__name__)
            form += [getattr(event, "anchor", None), getattr(event, "tag", None)]
            if isinstance(event, yaml.ScalarEvent):
                tag = resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
                is_ambiguous = not event.style and re.fullmatch(_AMBIGUOUS_SCALAR, event.value)
                form += [event.value, tag, bool(is_ambiguous)]
    except yaml.YAMLError:
        return None
    return form


_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
}
