"""Tickets to a tracker, and the page for a person. `gh` and `glab` are stand-ins that keep their issues in a file."""

import json
from html.parser import HTMLParser

import pytest

TRACKER = """#!/usr/bin/env python
import json, os, sys
file, args = os.environ["ISSUES"], sys.argv[2:]
if os.path.exists(file + ".offline"):
    sys.exit("no route to host")
issues = json.load(open(file))
value = lambda flag: args[args.index(flag) + 1]
body = lambda: sys.stdin.read() if "--body-file" in args else value("--description")
if args[0] == "list":
    print(json.dumps([issue for issue in issues if value("--search").split()[0] in issue["title"]]))
elif args[0] == "create":
    url = f"https://tracker.example/issues/{len(issues)}"
    issues.append({"title": value("--title"), "body": body(), "label": value("--label"), "open": True})
    issues[-1].update(url=url, web_url=url)
    print("Creating an issue", url, sep="\\n")
else:
    change = {"open": args[0] == "reopen"} if args[0] in ("close", "reopen") else {"body": body()}
    issues[int(args[1].rpartition("/")[2])].update(change)
json.dump(issues, open(file, "w"))
"""
NASTY = (
    "def status():\n    raise Exception('@everyone <script>$(touch ../pwned)\\n```\\n"
    "/close \\x1b[2J ghp_' + 'a' * 30 + str({}))\n"
)


def loop(repo, number=0):
    repo.write("app.py", NASTY.format(number))
    repo.pytest("-k", "expired", code=1, flags=["--hypothesis", "ask @someone"])
    return repo.pytest("-k", "expired", code=1, flags=["--cause", "outage"])


@pytest.mark.parametrize(("tracker", "program"), [("github", "gh"), ("gitlab", "glab")])
def test_one_ticket_is_sent_late_updated_and_closed(repo, tracker, program):
    repo.write(f"../bin/{program}", TRACKER).chmod(0o755)
    file = repo.write("../issues.json", "[]")
    repo.env |= {"ISSUES": str(file), "PATH": f"{repo.path.parent}/bin:{repo.env['PATH']}"}
    repo.configure(f'[tickets]\nto = "{tracker}"\nlabels = ["red"]\n')
    offline = repo.write("../issues.json.offline", "")
    assert "will be sent after a later run" in loop(repo).stderr
    offline.unlink()
    assert "https://tracker.example/issues/0" in repo.pytest("-k", "expired", code=11).stderr
    repo.sh("git clone -q . ../other")
    loop(repo.at(repo.path.parent / "other"), 77)
    (issue,) = json.loads(file.read_text())
    assert (issue["label"], issue["open"], "77" in issue["body"]) == ("red", True, True)
    repo.attempt(401, 0)
    assert [issue["open"] for issue in json.loads(file.read_text())] == [False]


def test_any_command_gets_json_in_which_output_stays_text(repo):
    repo.configure('[tickets]\ncommand = "cat >../sent.json; echo https://tracker.example/7"\n')
    assert "https://tracker.example/7" in loop(repo).stderr
    body = json.loads(repo.read("../sent.json"))["body"]
    outside_fences = "".join(body.split("````")[::2])
    for line in outside_fences.splitlines():
        assert "@" not in line.partition("`")[0] + line.rpartition("`")[2]
        assert not line.startswith("/")
    assert all(part in body for part in ("@everyone", "ask @someone", "## Database", "[redacted]"))
    assert "\x1b" not in body
    assert not (repo.path.parent / "pwned").exists()


def test_the_page_stands_alone_and_escapes_what_it_shows(repo):
    repo.attempt(200)
    loop(repo)
    repo.as_person("quarantine", "test_fine", "--approve", "--reason", "<img src=x>")
    repo.heal("log", "--html", "../page.html")
    tags, words = [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.extend([tag, *dict(attributes)])

        def handle_data(self, data):
            words.append(data)

    Reader().feed(repo.read("../page.html"))
    assert {"script", "img", "src", "href"}.isdisjoint(tags)
    for part in ("Attempt 1: failed", "-    return 200", "<img src=x>", "0 days", "stopped"):
        assert part in "".join(words)
