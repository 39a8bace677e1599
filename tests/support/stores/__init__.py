"""A sample of each kind of store, for the contract suite."""
