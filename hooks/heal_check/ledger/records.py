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
_BASELINE_HEADER = "# heal-check baseline, v1: tests that were already disabled at adoption. Lines may only be removed.\n"


def path_for(test: TestId) -> str:
    return f"{RECORDS}/{text.slug(test)}.md"


def is_record(path: str) -> bool:
    return (
        path.rpartition("/")[0] == RECORDS
        and path.endswith(".md")
        and path != f"{RECORDS}/README.md"
    )


def write(root: str, record: Record, evidence: str) -> None:
    fields = [
        f"{key} = {_toml_string(value)}"
        for key, value in record._asdict().items()
        if value and key != "path"
    ]
    content = "\n".join(["+++", f"v = {VERSION}", *fields, "+++", "", evidence.strip(), ""])
    system.write_file(f"{root}/{record.path}", content.encode(errors="replace"))


def _toml_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def parse(path: str, data: bytes) -> Record:
    """Raises UsageError, with the cause, for a file that is no sound record."""
    from datetime import date

    import tomli

    front = re.match(r"(?s)\s*\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*$", text.decode(data), re.M)
    try:
        if not front:
            raise ValueError("it does not start with front matter between two +++ lines")
        table = tomli.loads(front[1])
        if table.get("v", VERSION) != VERSION:
            raise ValueError(f"it has format version {table['v']}, so upgrade heal-check")
        values = {key: str(table.get(key, "")) for key in Record._fields} | {"path": path}
        if missing := [key for key, value in values.items() if not value and key != "approved_by"]:
            raise ValueError(f"it has no {missing[0]}")
        if values["verdict"] not in VERDICTS or (values["verdict"] == "approved") != bool(
            values["approved_by"]
        ):
            raise ValueError(f"the verdict {values['verdict']!r} earns no quarantine")
        values["expires"] = date.fromisoformat(values["expires"][:10]).isoformat()
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{text.name(path)} is not a valid quarantine record: {text.line(str(error))}"
        ) from None
    return Record(**values)


def load(tree: Tree, paths: Iterable[str] | None = None) -> tuple[list[Record], dict[str, str]]:
    """The sound records of a tree, and what is wrong with each of the others."""
    sound, problems = [], {}
    for path in filter(is_record, tree.folder(RECORDS) if paths is None else paths):
        try:
            if (data := tree.read(path)) is not None:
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
    """One id a line. An id that would not survive as a bare line is a JSON string."""
    rows = (
        t if t.isprintable() and t == t.strip() and t[0] not in '#"' else json.dumps(t)
        for t in sorted(set(tests))
    )
    return (_BASELINE_HEADER + "".join(f"{row}\n" for row in rows)).encode()


def drop_from_baseline(root: str, tree: Tree, tests: Iterable[TestId]) -> None:
    listed, gone = baseline(tree) or set(), set(tests)
    if listed & gone:
        system.write_file(os.path.join(root, BASELINE), format_baseline(listed - gone))


def _unquoted(row: str) -> str:
    try:
        return str(json.loads(row)) if row.startswith('"') else row
    except ValueError:
        return row
