"""Reads what a Go test checks."""
