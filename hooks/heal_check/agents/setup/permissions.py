"""The permission rules under which an unattended agent can take heal's next steps, and no more."""

from collections.abc import Iterable

from heal_check.agents import adapters
from heal_check.agents.setup import settings
from heal_check.git.repo import Repo
from heal_check.runners import RUNNERS
from heal_check.runners.launchers import program_name, unwrapped

# None of these runs a command that the caller chooses.
_NEXT_STEPS = ("log", "status", "why", "verify", "quarantine", "check")
_RUN_ANYTHING = ("heal run -- ", "heal run --cause ", "heal db exec -- ", "heal hook run ")


def narrow_rules(name: str, runners: Iterable[str]) -> list[str]:
    agent = adapters.load(name)
    prefixes = [f"heal {step}" for step in _NEXT_STEPS]
    prefixes += [f"heal run -- {' '.join(RUNNERS[runner].programs[0])}" for runner in runners]
    return [agent.rule(prefix) for prefix in prefixes] if agent.PERMISSIONS else []


def too_wide(repo: Repo, name: str) -> list[str]:
    """The allowed beginnings of a command after which heal would run any program."""
    allowed = adapters.load(name).allowed(settings.reader(repo))
    return [prefix for prefix in allowed if _runs_anything(prefix.split())]


def _runs_anything(words: list[str]) -> bool:
    start = max(unwrapped(words), default=0)
    if not words or program_name(words[start]) not in ("heal", "heal_check"):
        return False
    prefix = " ".join(["heal", *words[start + 1 :]])
    return any(command.startswith(prefix) for command in _RUN_ANYTHING)
