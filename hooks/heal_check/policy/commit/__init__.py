"""The commit gate: which changes to tests are errors, which are warnings, and which are fine."""
