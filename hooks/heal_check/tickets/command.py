"""Any tracker, through a command that reads the ticket as JSON and may print its address."""

import json

from heal_check.tickets import program
from heal_check.tickets.ticket import Settings, Ticket


def send(ticket: Ticket, settings: Settings, root: str) -> str:
    fields = {
        "v": 1,
        "key": ticket.key,
        "test": ticket.test,
        "tests": list(ticket.tests),
        "title": ticket.title,
        "body": ticket.body,
        "state": "open" if ticket.open else "closed",
        "url": ticket.url or None,
        "labels": settings.get("labels", []),
    }
    printed = program.call(["/bin/sh", "-c", settings["command"]], root, json.dumps(fields))
    return program.address(printed)
