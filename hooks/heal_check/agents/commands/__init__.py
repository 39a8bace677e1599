"""Reads the shell commands that an agent is about to run."""
