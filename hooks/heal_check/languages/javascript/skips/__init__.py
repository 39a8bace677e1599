"""Reads the tests of a JavaScript file, and whatever keeps each from running."""
