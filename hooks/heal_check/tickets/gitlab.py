"""GitLab issues, through `glab`."""

from heal_check.tickets import program
from heal_check.tickets.ticket import Settings, Ticket


def send(ticket: Ticket, settings: Settings, root: str) -> str:
    issues = program.Issues("glab", settings, root)
    url = ticket.url or _find(issues, ticket.key)
    if url:
        number = url.rpartition("/")[2]
        issues.call("update", number, "--description", ticket.body)
        issues.call("reopen" if ticket.open else "close", number)
    elif ticket.open:
        arguments = ["--title", ticket.title, "--description", ticket.body, "--yes"]
        for label in settings.get("labels", ()):  # GitLab creates a label that is missing.
            arguments += ["--label", label]
        url = program.address(issues.call("create", *arguments))
    return url


def _find(issues: program.Issues, key: str) -> str:
    listing = issues.call("list", "--all", "--search", key, "--output", "json")
    return program.find(listing, key, "web_url")
