"""Judges a change between two sets of files in this process, with the commit gate's own code."""

import hashlib

from heal_check.commit import comparison
from heal_check.git.tree import Tree
from heal_check.languages.project import Project
from heal_check.policy.commit import rules


class MemoryTree(Tree):
    """A tree whose files are given as text or bytes."""

    def __init__(self, files):
        self.contents = {
            path: content.encode() if isinstance(content, str) else content
            for path, content in files.items()
            if content is not None
        }
        blobs = {path: hashlib.sha1(data).hexdigest() for path, data in self.contents.items()}
        super().__init__(None, None, blobs)

    def read(self, path):
        return self.contents.get(path)


def project(files, markers=()):
    return Project(MemoryTree(files), markers)


def findings(before, after, *, failing=(), markers=(), **facts):
    """Each ruling as (level, rule, test). `after` has the files that change; None deletes one."""
    base = project(before, markers)
    head = project(before | after, markers)
    gathered = comparison.compare(base, head, base.tree.changes(head.tree), failing)
    rulings = rules.judge(gathered._replace(streaks=failing, **facts))
    return [(ruling.level, ruling.rule, ruling.test) for ruling in rulings]


def judge(before, after, **options):
    """The rules that refuse a change whose files all parse."""
    found = findings(before, after, **options)
    assert all(rule != "unparsed" for _, rule, _ in found)
    return sorted({rule for level, rule, _ in found if level == "error"})


def stage(repo, before, after):
    """Commit one set of files in a real repository, and stage the change to another."""
    for name, content in before.items():
        repo.write(name, content)
    repo.commit()
    for name, content in after.items():
        if content is None:
            (repo.path / name).unlink()
        else:
            repo.write(name, content)
    repo.git("add", "-A")
