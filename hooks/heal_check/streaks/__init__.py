"""What the features share about streaks: the state of a run, its log entries and its evidence."""
