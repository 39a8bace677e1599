"""heal's advice in the files of instructions that agents read, such as AGENTS.md."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from heal_check.agents import adapters
from heal_check.agents.registry import AGENTS
from heal_check.agents.setup import settings
from heal_check.git.repo import Repo
from heal_check.install import edits
from heal_check.install.edits import Edit

_COMMON = "AGENTS.md"
_BLOCK = rb"<!-- heal-check -->(?s:.*?)<!-- /heal-check -->(?:\r?\n)?"
_ADVICE = """\
<!-- heal-check -->
## Tests

- Run tests as usual. heal refuses a re-run when nothing has changed, and says what to do next.
- If a hook tells you to, put `heal run --` before the test command.
- To read a failure again, use `heal log TEST --output`. To find its cause, use `heal why TEST`.
- Never skip, delete or weaken a failing test. If a real fix fails too, use
  `heal quarantine TEST --reason "..."`.
- If a test still fails when you stop, say so, and name it.
- Exit code 10: change the code first. 11: stop and report to a person. 12: add `--reset`.
<!-- /heal-check -->
"""


def plan(repo: Repo, names: Iterable[str]) -> list[Edit]:
    found = []
    for file in _guides(repo, names):
        content = repo.read(file) or b""
        if file != _COMMON and re.search(rb"(?m)(?:^|\s)@(?:\.+/)?AGENTS\.md", content):
            continue  # It includes that file.
        advice = edits.like(content, _ADVICE)
        if block := re.search(_BLOCK, content):
            content = content[: block.start()] + advice + content[block.end() :]
        elif content:
            content += edits.like(content, "\n") + advice
        found.append(Edit(f"{repo.root}/{file}", content or advice, "tells agents about heal"))
    return found


def plan_removal(repo: Repo) -> list[Edit]:
    found = []
    # A file may have stopped being the one that its agent reads, so every file is searched.
    search = ("grep", "-zlF", "--untracked", "<!-- /heal-check -->", "--", ":(glob)*.md", ".*/*.md")
    marked = filter(None, (repo.ask(*search) or "").split("\0"))
    for file in _distinct(repo, [*_guides(repo, AGENTS), *marked]):
        content = repo.read(file) or b""
        if re.search(_BLOCK, content):
            rest = re.sub(rb"(?:\r?\n)?" + _BLOCK, b"", content) or None
            found.append(edits.restored(repo, f"{repo.root}/{file}", rest, "no longer names heal"))
    return found


def _guides(repo: Repo, names: Iterable[str]) -> list[str]:
    def exists(file: str) -> bool:
        return os.path.isfile(f"{repo.root}/{file}")

    files = []
    for name in names:
        files += [_COMMON, adapters.load(name).guide(settings.reader(repo), exists) or _COMMON]
    return _distinct(repo, files)


def _distinct(repo: Repo, files: Iterable[str]) -> list[str]:
    """One of them is often a link to another. A file outside the repository is left alone."""
    paths = (repo.relative(os.path.join(repo.root, file)) for file in files)
    return [path for path in dict.fromkeys(paths) if not path.startswith("../")]
