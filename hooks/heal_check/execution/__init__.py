"""Runs tests: these tests, in this order, on this tree, with these stores."""
