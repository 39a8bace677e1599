"""The settings that the re-run gate obeys."""

from typing import NamedTuple


class Limits(NamedTuple):
    max_attempts: int = 3
    free_attempts: int = 10
    streak_hours: float = 8
    agent_releases: int = 1
    min_real_attempts: int = 1
    expires_days: int = 30
    require_hypothesis: bool = False
