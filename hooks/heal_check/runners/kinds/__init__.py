"""One module for each runner in the registry, and what the runners of one language share."""
