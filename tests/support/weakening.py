"""Judges a change to a red test in-process, on trees that exist only in memory."""

import textwrap

from heal_check.git.tree import Tree
from heal_check.green.change import Change
from heal_check.green.files import Edits
from heal_check.green.judging import Judge
from heal_check.green.memory import Red


class _Blobs:
    """Stands for git's objects: a blob's id is its own text."""

    def read(self, oid):
        return "blob", oid.removeprefix("blob ").encode()


def tree(files):
    overlay = {path: f"blob {content}" for path, content in files.items() if content is not None}
    return Tree(_Blobs(), None, overlay)


def change(before, after):
    """`after` has only the files that differ."""
    base = tree(before)
    head = tree(before | after)
    return Change(Edits(base, head, base.changes(head)))


def kinds(before, after, test, subject="test"):
    """The kinds of difference that a change makes to a test that is red."""
    judge = Judge(None, change(before, after))
    found = judge.differences(Red(test, test, subject, None, "fails"))
    assert not judge.unread
    return [difference.kind for difference in found]


def indented(code, prefix="    "):
    return textwrap.indent(textwrap.dedent(code).strip("\n"), prefix)
