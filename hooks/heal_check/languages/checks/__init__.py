"""Reads what a test checks. The walk is shared, and each language has a `checks` package."""
