"""How a red test went green: what counts as checking less, and the verdict on each kind."""
