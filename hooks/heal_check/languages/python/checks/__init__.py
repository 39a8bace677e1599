"""Reads what a Python test checks."""
