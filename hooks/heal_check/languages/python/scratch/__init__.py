"""Runs Python projects in a scratch folder."""
