"""Experiments that explain a failure."""
