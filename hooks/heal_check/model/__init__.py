"""The words that the layers share. These modules hold data, and do no I/O."""
