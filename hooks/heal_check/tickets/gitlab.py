"""GitLab issues, through `glab`."""

from collections.abc import Mapping
from typing import Any

from heal_check.tickets import Ticket, program


def send(ticket: Ticket, settings: Mapping[str, Any], root: str) -> str:
    def glab(*args: str) -> str:
        return program.call(
            ["glab", "issue", *args, *(["--repo", settings["repo"]] if "repo" in settings else [])],
            root,
        )

    url = ticket.url
    if not url:
        url = program.find(
            glab("list", "--all", "--search", ticket.key, "--output", "json"), ticket.key, "web_url"
        )
    if url:
        number = url.rpartition("/")[2]
        glab("update", number, "--description", ticket.body)
        glab("reopen" if ticket.open else "close", number)
    elif ticket.open:
        labels = [word for label in settings.get("labels", ()) for word in ("--label", label)]
        url = program.address(
            glab("create", "--title", ticket.title, "--description", ticket.body, *labels, "--yes")
        )
    return url
