"""Coding agents: their hooks, and what heal answers to them."""
