"""GitHub issues, through `gh`."""

from collections.abc import Mapping
from typing import Any

from heal_check.tickets import Ticket, program


def send(ticket: Ticket, settings: Mapping[str, Any], root: str) -> str:
    def gh(*args: str, data: str = "") -> str:
        return program.call(
            ["gh", "issue", *args, *(["--repo", settings["repo"]] if "repo" in settings else [])],
            root,
            data,
        )

    url = ticket.url
    if not url:
        listing = gh(
            "list", "--state", "all", "--search", f"{ticket.key} in:title", "--json", "title,url"
        )
        url = program.find(listing, ticket.key, "url")
    if url:
        gh("edit", url, "--body-file", "-", data=ticket.body)
        gh(
            "reopen" if ticket.open else "close", url
        )  # Either does nothing to an issue that is in that state.
    elif ticket.open:
        labels = [word for label in settings.get("labels", ()) for word in ("--label", label)]
        url = program.address(
            gh("create", "--title", ticket.title, "--body-file", "-", *labels, data=ticket.body)
        )
    return url
