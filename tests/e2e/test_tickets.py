"""What a person gets to read: a ticket, and the HTML page."""

import json
from html.parser import HTMLParser

from support import codes
from support.trackers import StandIn

RAISES_MARKUP = r"""
def status():
    raise Exception('@everyone <script>$(touch ../pwned)\n```\n/close \x1b[2J ghp_' + 'a' * 30)
"""


def loop(repo, *args):
    """Fail twice on one state, which files a ticket."""
    repo.pytest(*args, code=codes.FAILED, flags=["--hypothesis", "ask @someone"])
    return repo.pytest(*args, code=codes.FAILED, flags=["--cause", "outage"])


def tickets(repo):
    return [path.read_text() for path in (repo.path / ".heal/tickets").glob("*.md")]


def test_a_ticket_is_sent_late_and_closed_by_a_pass(repo, tmp_path):
    tracker = StandIn(tmp_path / "bin")
    repo.env["PATH"] = f"{tracker.folder}:{repo.env['PATH']}"
    repo.configure('[tickets]\nto = "github"\n')
    tracker.go_offline()
    assert "will be sent after a later run" in loop(repo).stderr
    tracker.come_back()
    assert "https://tracker.example/issues/0" in repo.pytest(code=codes.ESCALATE).stderr
    repo.edit_app(returns=401)
    repo.pytest(code=codes.OK)
    assert [issue["open"] for issue in tracker.issues] == [False]


def test_any_command_gets_json_in_which_output_stays_text(repo):
    repo.configure('[tickets]\ncommand = "cat >../sent.json; echo https://tracker.example/7"\n')
    repo.write("app.py", RAISES_MARKUP)
    assert "https://tracker.example/7" in loop(repo, "-k", "expired").stderr
    body = json.loads(repo.read("../sent.json"))["body"]
    outside_fences = "".join(body.split("````")[::2])
    for line in outside_fences.splitlines():
        assert "@" not in line.partition("`")[0] + line.rpartition("`")[2]
        assert not line.startswith("/")
    for part in ("@everyone", "ask @someone", "## Database", "[redacted]"):
        assert part in body
    assert "\x1b" not in body
    assert not (repo.path.parent / "pwned").exists()


def test_a_deep_traceback_leaves_room_for_the_error_and_the_projects_frame(repo):
    calls = "".join(f"def f{n}():\n    f{n + 1}()\n" for n in range(60))
    repo.write("../library/deep.py", calls + "def f60():\n    raise OSError('no ' + 'vendor')\n")
    repo.env["PYTHONPATH"] = str(repo.path.parent / "library")
    repo.write("app.py", "import deep\ndef status():\n    return deep.f0()\n")
    loop(repo, "-k", "expired")
    (ticket,) = tickets(repo)
    failure = ticket.partition("## Failure")[2]
    assert "OSError: no vendor\n  at app.py:3: return deep.f0()" in failure
    assert "lines left out" in failure
    assert "E       OSError: no vendor" in failure


def test_one_outage_is_one_ticket_and_a_name_stays_text_in_its_heading(empty):
    empty.write("shop.py", "def connect():\n    raise OSError('the shop is down')\n")
    tests = "".join(f"def test_{n}():\n    shop.connect()\n" for n in range(40))
    empty.write("test_<b>.py", f"import shop\n{tests}")
    empty.commit()
    loop(empty)
    (ticket,) = tickets(empty)
    heading = ticket.partition("\n")[0]
    assert heading.startswith("# `Failing test: test_<b>.py::")
    assert "and 39 more" in heading
    assert all(f"`test_<b>.py::test_{n}`" in ticket for n in range(40))
    assert len({streak["ticket"] for streak in empty.streaks().values()}) == 1


def test_what_is_learnt_after_the_stop_reaches_the_ticket(repo):
    loop(repo)
    repo.heal("verify", "test_expired", code=codes.NO)
    assert "**fails-clean**" in tickets(repo)[0]
    repo.heal("why", "test_expired")
    (ticket,) = tickets(repo)
    assert "needs a person" in ticket
    assert "`heal why` found: `old`" in ticket


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.names = set()
        self.text = ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.names.update([tag, *dict(attributes)])

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_escapes_what_it_shows(repo):
    repo.pytest(code=codes.FAILED)
    repo.heal("why", "test_expired")
    repo.write("app.py", RAISES_MARKUP)
    loop(repo, "-k", "expired")
    repo.as_person("quarantine", "test_fine", "--approve", "--reason", "<img src=x>")
    repo.heal("log", "--html", "../page.html")
    page = Page(repo.read("../page.html"))
    assert page.names.isdisjoint({"script", "img", "src", "href"})
    for part in ("Attempt 1: failed", "-    return 200", "<img src=x>", "0 days", "stopped"):
        assert part in page.text
    assert "heal why found: old" in page.text
