"""The re-run gate: `heal run` and `heal release`."""
