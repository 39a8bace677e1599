"""Reads the tests of a Python module, and whatever keeps each from running."""
