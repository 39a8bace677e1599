"""Any tracker, through a command that reads the ticket as JSON and may print its address."""

import json
from collections.abc import Mapping
from typing import Any

from heal_check.tickets import Ticket, program


def send(ticket: Ticket, settings: Mapping[str, Any], root: str) -> str:
    fields = {
        "v": 1,
        "key": ticket.key,
        "test": ticket.test,
        "title": ticket.title,
        "body": ticket.body,
    }
    fields |= {
        "state": "open" if ticket.open else "closed",
        "url": ticket.url or None,
        "labels": settings.get("labels", []),
    }
    return program.address(
        program.call(["/bin/sh", "-c", settings["command"]], root, json.dumps(fields))
    )
