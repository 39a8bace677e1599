"""Earned skips: `heal verify`, `heal quarantine` and `heal recheck`."""
