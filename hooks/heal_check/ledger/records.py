"""The files that are committed: quarantine records and the baseline."""

import json
import os
import re
from collections.abc import Iterable

from heal_check import system, text
from heal_check.errors import UsageError
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.home import BASELINE, RECORDS
from heal_check.model.ids import TestId
from heal_check.model.source import Record

VERSION = 1
VERDICTS = ("fails-clean", "flaky", "approved")
_BASELINE_HEADER = (
    "# heal-check baseline, v1: tests that were already disabled at adoption. "
    "Lines may only be removed.\n"
)
_FRONT_MATTER = r"(?ms)\s*\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*$"


def path_for(test: TestId) -> str:
    return f"{RECORDS}/{text.slug(test)}.md"


def is_record(path: str) -> bool:
    return (
        path.rpartition("/")[0] == RECORDS
        and path.endswith(".md")
        and path != f"{RECORDS}/README.md"
    )


def write(root: str, record: Record, evidence: str) -> None:
    values = record.front_matter()
    fields = [f"{key} = {_toml_string(value)}" for key, value in values.items() if value]
    content = "\n".join(["+++", f"v = {VERSION}", *fields, "+++", "", evidence.strip(), ""])
    system.write_file(f"{root}/{record.path}", content.encode(errors="replace"))


def _toml_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def parse(path: str, data: bytes) -> Record:
    """Raises UsageError, with the cause, for a file that is no sound record."""
    try:
        return _record(path, _front_matter(data))
    except (ValueError, RecursionError) as error:
        cause = text.line(str(error))
        raise UsageError(f"{text.name(path)} is not a valid quarantine record: {cause}") from None


def _front_matter(data: bytes) -> dict[str, object]:
    import tomli

    front = re.match(_FRONT_MATTER, text.decode(data))
    if not front:
        raise ValueError("it does not start with front matter between two +++ lines")
    table = tomli.loads(front[1])
    if table.get("v", VERSION) != VERSION:
        raise ValueError(f"it has format version {table['v']}, so upgrade heal-check")
    return table


def _record(path: str, table: dict[str, object]) -> Record:
    from datetime import date

    def required(key: str) -> str:
        value = str(table.get(key, ""))
        if not value:
            raise ValueError(f"it has no {key}")
        return value

    record = Record(
        path=path,
        test=required("test"),
        marks=required("marks"),
        verdict=required("verdict"),
        reason=required("reason"),
        created=required("created"),
        expires=required("expires"),
        run=required("run"),
        ticket=required("ticket"),
        approved_by=str(table.get("approved_by", "")),
    )
    # A person's name goes with the verdict "approved", and with no other.
    is_approved = record.verdict == "approved"
    if record.verdict not in VERDICTS or is_approved != bool(record.approved_by):
        raise ValueError(f"the verdict {record.verdict!r} earns no quarantine")
    return record._replace(expires=date.fromisoformat(record.expires[:10]).isoformat())


def load(tree: Tree, paths: Iterable[str] | None = None) -> tuple[list[Record], dict[str, str]]:
    """The sound records of a tree, and what is wrong with each of the others."""
    if paths is None:
        paths = tree.folder(RECORDS)
    sound = []
    problems = {}
    for path in filter(is_record, paths):
        try:
            data = tree.read(path)
            if data is not None:
                sound.append(parse(path, data))
        except (UsageError, Missing) as error:
            problems[path] = str(error)
    return sound, problems


def remove(root: str, record: Record) -> None:
    system.remove_file(f"{root}/{record.path}")


def baseline(tree: Tree) -> set[TestId] | None:
    data = tree.read(BASELINE)
    if data is None:
        return None
    rows = (line.strip() for line in text.decode(data).split("\n"))
    return {_unquoted(row) for row in rows if row and not row.startswith("#")}


def format_baseline(tests: Iterable[TestId]) -> bytes:
    rows = [f"{_quoted(test)}\n" for test in sorted(set(tests))]
    return (_BASELINE_HEADER + "".join(rows)).encode()


def drop_from_baseline(root: str, tree: Tree, tests: Iterable[TestId]) -> None:
    listed = baseline(tree) or set()
    kept = listed - set(tests)
    if kept != listed:
        system.write_file(os.path.join(root, BASELINE), format_baseline(kept))


def _quoted(test: TestId) -> str:
    """An id that would not survive as a bare line is written as a JSON string."""
    if test.isprintable() and test == test.strip() and not test.startswith(("#", '"')):
        return test
    return json.dumps(test)


def _unquoted(row: str) -> TestId:
    if not row.startswith('"'):
        return row
    try:
        return str(json.loads(row))
    except ValueError:
        return row
