"""Runs Node projects in a scratch folder."""
