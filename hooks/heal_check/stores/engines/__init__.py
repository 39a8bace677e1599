"""One engine for each kind of store."""
