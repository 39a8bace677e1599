"""The trackers, by the name that `[tickets] to` gives them."""

from heal_check.tickets import command, github, gitlab
from heal_check.tickets.ticket import Tracker

TRACKERS: dict[str, Tracker] = {"github": github, "gitlab": gitlab, "command": command}
