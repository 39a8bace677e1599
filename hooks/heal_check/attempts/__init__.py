"""What the features share about a failing test: its state, reach, log entries and ticket."""
