"""The re-run gate: `heal run` and `heal release`. `run.py` is the place to start reading."""
