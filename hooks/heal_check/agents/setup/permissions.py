"""The permission rules under which an unattended agent can take heal's next steps, and no more."""

from collections.abc import Iterable

from heal_check.agents import adapters
from heal_check.agents.commands import shell, testing
from heal_check.agents.setup import settings
from heal_check.git.repo import Repo
from heal_check.runners import RUNNERS
from heal_check.runners.launchers import program_name, unwrapped

# None of these runs a command that the caller chooses.
_NEXT_STEPS = ("log", "status", "why", "verify", "quarantine", "recheck", "check", "db status")
_RUN_ANYTHING = ("run", "db exec", "db leaks", "hook run", "hook typed")


def narrow_rules(repo: Repo, name: str, runners: Iterable[str]) -> list[str]:
    agent = adapters.load(name)
    if not agent.PERMISSIONS:
        return []
    # Where a runner cannot hand itself over, the hook asks for the same command, wrapped.
    allowed = agent.allowed(settings.reader(repo))
    commands = [prefix.strip() for prefix in allowed if _runs_tests(prefix, repo.root)]
    commands += [RUNNERS[runner].typed for runner in runners]
    prefixes = [f"heal {step}" for step in _NEXT_STEPS]
    prefixes += [f"heal run -- {command}" for command in dict.fromkeys(commands)]
    return [agent.rule(prefix) for prefix in prefixes]


def too_wide(repo: Repo, name: str) -> list[str]:
    """The allowed beginnings of a command after which heal would run any program."""
    allowed = adapters.load(name).allowed(settings.reader(repo))
    return [prefix for prefix in allowed if _runs_anything(prefix.split())]


def _runs_tests(command: str, folder: str) -> bool:
    simples = shell.commands(command, folder)
    return len(simples) == 1 and any(True for _ in testing.test_runs(simples[0]))


def _runs_anything(words: list[str]) -> bool:
    start = max(unwrapped(words), default=0)
    if not words or program_name(words[start]) not in ("heal", "heal_check"):
        return False
    arguments = words[start + 1 :]
    if "--" in arguments[:-1]:  # The rule names the program.
        return False
    given = " ".join(arguments)
    return any(action.startswith(given) or given.startswith(action) for action in _RUN_ANYTHING)
