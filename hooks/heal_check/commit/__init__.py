"""The commit gate: `heal check`."""
