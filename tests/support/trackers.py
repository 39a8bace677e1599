"""A stand-in for `gh`, `glab` and a ticket command, which keeps its issues in a JSON file."""

import json
import os
import sys
from pathlib import Path

LABELS = ["red"]
"""The labels that the repository has."""


class StandIn:
    """Installs the stand-in under each of its names, in a folder to put on PATH."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._file = folder / "issues.json"
        self._file.write_text("[]")
        for name in ("gh", "glab", "file-ticket"):
            command = f'exec "{sys.executable}" -IS "{__file__}" "{self._file}" {name} "$@"'
            (folder / name).write_text(f"#!/bin/sh\n{command}\n")
            (folder / name).chmod(0o755)

    @property
    def issues(self):
        return json.loads(self._file.read_text())

    def go_offline(self):
        (self.folder / "offline").touch()

    def come_back(self):
        (self.folder / "offline").unlink()


def create(issues, title, body, labels):
    url = f"https://tracker.example/issues/{len(issues)}"
    issue = {"title": title, "body": body, "labels": labels, "open": True}
    issues.append(issue | {"url": url, "web_url": url})
    return issues[-1]


def as_a_command(issues):
    ticket = json.load(sys.stdin)
    known = [issue for issue in issues if ticket["key"] in issue["title"]]
    issue = known[0] if known else create(issues, ticket["title"], "", ticket["labels"])
    issue.update(body=ticket["body"], open=ticket["state"] == "open")
    print(issue["url"])


def as_a_forge(issues, program, action, *args):
    def values(*flags):
        return [args[index + 1] for index, word in enumerate(args) if word in flags]

    labels = values("--label", "--add-label")
    for label in labels:
        if program == "gh" and label not in LABELS:
            sys.exit(f"could not add label: '{label}' not found")
    bodies = [sys.stdin.read()] if "--body-file" in args else values("--description")
    if action == "list":
        word = values("--search")[0].split()[0]
        print(json.dumps([issue for issue in issues if word in issue["title"]]))
    elif action == "create":
        issue = create(issues, values("--title")[0], bodies[0], labels)
        print(f"Creating an issue\n{issue['url']}")
    else:
        issue = issues[int(args[0].rpartition("/")[2])]
        issue["labels"] += labels
        if bodies:
            issue["body"] = bodies[0]
        if action in ("close", "reopen"):
            issue["open"] = action == "reopen"


def main(file, program, *args):
    if os.path.exists(Path(file).with_name("offline")):
        sys.exit("no route to host")
    issues = json.loads(Path(file).read_text())
    if program == "file-ticket":
        as_a_command(issues)
    else:
        as_a_forge(issues, program, *args[1:])
    Path(file).write_text(json.dumps(issues))


if __name__ == "__main__":
    main(*sys.argv[1:])
