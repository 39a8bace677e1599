"""What the runners of one interpreter share."""
