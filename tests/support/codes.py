"""Exit codes by name. They are public, so they are spelled out here and not imported."""

OK = 0
FAILED = 1
"""The runner's own code for a failed test."""
NO = 1
UNCHANGED = 10
ESCALATE = 11
NOT_RESET = 12
USAGE = 64
UNREACHABLE = 69
BUG = 70
TIMEOUT = 124
