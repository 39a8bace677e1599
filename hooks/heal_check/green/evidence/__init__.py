"""What a change does that bears on one test: to its data, to its scripts and to the code."""
