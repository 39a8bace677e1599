"""Chooses the trials and draws the conclusions. Nothing here starts a test or reads the log."""
