"""What every tracker does with a ticket. Their programs are stand-ins."""

import os

import pytest

from heal_check.git.repo import Repo
from heal_check.tickets.local import Tickets
from heal_check.tickets.trackers import TRACKERS
from support.trackers import StandIn

FIRST = "test_a.py::test_first"
SECOND = "test_a.py::test_second"
URL = "https://tracker.example/issues/0"


@pytest.fixture
def tracker(tmp_path, monkeypatch):
    stand_in = StandIn(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{stand_in.folder}:{os.environ['PATH']}")
    return stand_in


@pytest.fixture(params=TRACKERS)
def settings(request):
    return {"to": request.param, "command": "file-ticket", "labels": ["red"]}


@pytest.fixture
def tickets(empty, tracker, settings):
    return Tickets(Repo(str(empty.path)), settings)


def test_a_ticket_is_created_updated_closed_and_opened_again(tickets, tracker):
    assert tickets.file(FIRST, ["one"]) == URL
    assert tickets.file(FIRST, ["two"]) == URL
    (issue,) = tracker.issues
    assert (issue["body"], issue["labels"], issue["open"]) == ("two", ["red"], True)
    assert FIRST in issue["title"]

    tickets.close_all([FIRST], "it passes.")
    assert tickets.flush() == 0
    assert [issue["open"] for issue in tracker.issues] == [False]
    assert tickets.file(FIRST, ["three"]) == URL
    assert [issue["open"] for issue in tracker.issues] == [True]


def test_another_machine_finds_the_same_ticket(tickets, tracker, settings, empty):
    tickets.file(FIRST, ["one"])
    empty.git("init", "-q", "../other")
    elsewhere = Tickets(Repo(str(empty.path.parent / "other")), settings)
    assert elsewhere.file(FIRST, ["two"]) == URL
    assert [issue["body"] for issue in tracker.issues] == ["two"]


def test_a_ticket_waits_while_the_tracker_is_away(tickets, tracker, capsys):
    tracker.go_offline()
    assert tickets.file(FIRST, ["one"]).startswith(".heal/tickets/")
    assert "no route to host" in capsys.readouterr().err
    assert tickets.flush() == 1
    tracker.come_back()
    assert tickets.flush() == 0
    assert tickets.address(FIRST) == URL


def test_a_missing_label_holds_nothing_back(tickets, tracker, settings):
    settings["labels"] = ["missing", "red"]
    assert tickets.file(FIRST, ["one"]) == URL
    assert "red" in tracker.issues[0]["labels"]


def test_an_incident_has_one_ticket_that_closes_with_its_last_test(tickets, tracker):
    tickets.file(FIRST, ["one"], also=[SECOND])
    assert tickets.file(SECOND, ["two"]) == URL
    tickets.close_all([FIRST], "it passes.")
    tickets.flush()
    assert (tickets.address(FIRST), tickets.address(SECOND)) == (None, URL)
    assert [issue["open"] for issue in tracker.issues] == [True]
    tickets.close_all([SECOND], "it passes.")
    tickets.flush()
    assert [issue["open"] for issue in tracker.issues] == [False]


def test_a_name_and_a_body_travel_as_text(tickets, tracker, empty):
    tickets.file("a.test.js::@everyone $(touch pwned)", ["--help `touch pwned`"])
    (issue,) = tracker.issues
    assert "@" not in issue["title"]
    assert issue["body"] == "--help `touch pwned`"
    assert not (empty.path / "pwned").exists()
