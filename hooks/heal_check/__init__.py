"""heal-check gives a test-healing loop a memory, and makes a skip cost evidence."""

__all__ = ["Explanation", "HealError", "Result", "Streak", "run", "streaks", "why", "would_run"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.api import Explanation, HealError, Result, Streak, run, streaks, why, would_run
else:

    def __getattr__(name):
        """The API is imported on first use, so that the hooks do not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'heal_check' has no attribute {name!r}")
        from heal_check import api

        return getattr(api, name)
