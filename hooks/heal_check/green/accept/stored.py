"""The committed file that holds one acceptance."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from heal_check import text
from heal_check.git.tree import Tree
from heal_check.green.files import ACCEPTED, content
from heal_check.model import ids
from heal_check.model.ids import TestId

_HEADER = "# Written by `heal accept`. It covers only the change that adds or renews it.\n"


class Acceptance(NamedTuple):
    test: TestId
    reason: str
    by: str
    """An agent's name, `a person`, or `unknown` where heal could tell neither."""
    created: str
    token: str
    """Also in the log, so that a file which heal did not write can be told from one that it did."""

    @property
    def path(self) -> str:
        return f"{ACCEPTED}/{text.slug(self.test)}.toml"

    def covers(self, test: TestId) -> bool:
        return ids.covers(self.test, test) or ids.covers(test, self.test)

    def to_toml(self) -> bytes:
        """The names of the fields are a stored format."""
        fields = {
            "test": self.test,
            "reason": self.reason,
            "by": self.by,
            "created": self.created,
            "token": self.token,
        }
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()
        ]
        return (
            (_HEADER + "v = 1\n" + "".join(lines))
            .replace("\x7f", "\\u007f")
            .encode(errors="replace")
        )


A_PERSON = "a person"


def load(tree: Tree, paths: Iterable[str]) -> list[Acceptance]:
    """A file that is damaged, or gives no test or no reason, accepts nothing."""
    import tomli

    found = []
    for path in paths:
        try:
            table = tomli.loads(text.decode(content(tree, path)))
        except (ValueError, RecursionError):
            continue
        fields = [str(table.get(key, "")) for key in ("test", "reason", "by", "created", "token")]
        acceptance = Acceptance(*fields)
        if acceptance.test and acceptance.reason.strip():
            found.append(acceptance)
    return found


def added(base: Tree, head: Tree, paths: Iterable[str]) -> list[Acceptance]:
    """Those that a change adds or renews."""
    earlier = {acceptance.token for acceptance in load(base, paths)}
    return [acceptance for acceptance in load(head, paths) if acceptance.token not in earlier]
