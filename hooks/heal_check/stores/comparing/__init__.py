"""Fingerprints of databases, and the differences between them."""
