"""The cases of a Rust test: rstest's `#[case(1, 2)]`, and `#[test_case(1, 2)]`."""

import re
from typing import NamedTuple

from heal_check.languages.rust.syntax import Attribute

_CASE = r"(?s)(?:\w+::)*?(case|test_case)(?:::(\w+))?\s*\((.*)\)"
_IGNORED = r"(?s)\s*=>\s*(?:ignore|inconclusive)\b(?:\[.*?\])?"


class Case(NamedTuple):
    label: str
    """Its name or its values. The number in the runner's name for it changes with its place."""
    row: Attribute
    attributes: list[Attribute]
    """Those that apply to this case alone."""
    is_ignored: bool


def split(attributes: list[Attribute]) -> tuple[list[Attribute], list[Case]]:
    """The attributes of the function as a whole, and its cases.

    rstest gives a case the attributes that stand between it and the case before, or `#[rstest]`.
    """
    shared: list[Attribute] = []
    pending: list[Attribute] = []
    cases = []
    for attribute in attributes:
        match = re.fullmatch(_CASE, attribute.text)
        if match and match[1] == "case":
            cases.append(Case(match[2] or _label(match[3]), attribute, pending, False))
            pending = []
        elif match:
            values = re.sub(_IGNORED, "", match[3])
            cases.append(Case(_label(values), attribute, [], values != match[3]))
        elif attribute.text.endswith("rstest"):
            shared += pending
            pending = []
        else:
            pending.append(attribute)
    return shared + pending, cases


def _label(values: str) -> str:
    return "".join(values.split()).rstrip(",")
