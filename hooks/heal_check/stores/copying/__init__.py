"""The throwaway copies of a run, and the evidence that its tests used them."""
