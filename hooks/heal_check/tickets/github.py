"""GitHub issues, through `gh`."""

from heal_check import system
from heal_check.errors import Unreachable
from heal_check.tickets import program
from heal_check.tickets.ticket import Settings, Ticket


def send(ticket: Ticket, settings: Settings, root: str) -> str:
    issues = program.Issues("gh", settings, root)
    url = ticket.url or _find(issues, ticket.key)
    if url:
        issues.call("edit", url, "--body-file", "-", data=ticket.body)
        # Neither does anything to an issue that is already in that state.
        issues.call("reopen" if ticket.open else "close", url)
    elif ticket.open:
        arguments = ["--title", ticket.title, "--body-file", "-"]
        url = program.address(issues.call("create", *arguments, data=ticket.body))
        for label in settings.get("labels", ()):
            _add_label(issues, url, label)
    return url


def _find(issues: program.Issues, key: str) -> str:
    search = ["--state", "all", "--search", f"{key} in:title"]
    return program.find(issues.call("list", *search, "--json", "title,url"), key, "url")


def _add_label(issues: program.Issues, url: str, label: str) -> None:
    """Labels come afterwards, one by one, since `gh` creates nothing if one of them is missing."""
    try:
        issues.call("edit", url, "--add-label", label)
    except Unreachable as error:
        system.say(f"{url} was filed without the label {label!r}: {error}")
